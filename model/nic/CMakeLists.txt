qedsim_library(nic
  FOLDERS host_if state queues roce iwarp port completion slow_path
  USES qedsim::kernel qedsim::transport qedsim::platform)
