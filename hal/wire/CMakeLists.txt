qedsim_library(wire FOLDERS net roce iwarp ulp USES qedsim::base)
