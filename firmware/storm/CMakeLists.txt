qedsim_library(storm USES qedsim::management)
