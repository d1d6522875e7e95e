qedsim_library(output
  FOLDERS recorders decode
  USES qedsim::platform qedsim::transport
  PRIVATE spdlog::spdlog ${PCAP_LIBRARY})
