qedsim_library(workloads
  FOLDERS halves verbs flows smc nfs
  USES qedsim::harness qedsim::programs qedsim::fabric qedsim::nfs qedsim::smc)
