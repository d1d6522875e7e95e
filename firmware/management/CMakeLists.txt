qedsim_library(management USES qedsim::platform)
