qedsim_library(tables USES qedsim::base PRIVATE PkgConfig::Icu)
