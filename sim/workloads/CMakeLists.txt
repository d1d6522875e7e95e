qedsim_library(workloads
  FOLDERS verbs flows smc nfs
  USES qedsim::harness qedsim::programs qedsim::fabric qedsim::nfs qedsim::smc)
