qedsim_library(fabric USES qedsim::kernel qedsim::transport qedsim::platform qedsim::tables
                            qedsim::ranks)
