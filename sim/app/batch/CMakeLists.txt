qedsim_library(batch USES qedsim::base PRIVATE qedsim::report qedsim::run)
