qedsim_library(workloads
  FOLDERS halves verbs flows collective smc nfs frames
  USES qedsim::harness qedsim::programs qedsim::linux qedsim::fabric qedsim::nfs qedsim::smc
       qedsim::output)
