qedsim_library(base USES fmt::fmt PRIVATE PkgConfig::Isal)
