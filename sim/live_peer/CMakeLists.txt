qedsim_library(live_peer USES qedsim::kernel qedsim::transport qedsim::platform)
