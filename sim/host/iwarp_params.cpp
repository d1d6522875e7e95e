#include "sim/host/iwarp_params.h"

namespace qedsim::sim {

ecore_iwarp_params IwarpParams::for_ecore(const nic::TcpOffload::Params& tcp) const {
  constexpr std::array<u8, 4> kRtrTypes{wire::kAnyRtr, ECORE_MPA_RTR_TYPE_ZERO_SEND,
                                        ECORE_MPA_RTR_TYPE_ZERO_WRITE,
                                        ECORE_MPA_RTR_TYPE_ZERO_READ};
  return {.rcv_wnd_size = *tcp.receive_window,
          // ecore takes 0 to mean its default, so at least one buffer is requested.
          .ooo_num_rx_bufs = static_cast<u16>(std::max(*tcp.out_of_order_buffers, 1U)),
          .flags = static_cast<u8>((*tcp.timestamps ? ECORE_IWARP_TS_EN : 0) |
                                   (*tcp.ack_delay != Time{} ? ECORE_IWARP_DA_EN : 0) |
                                   (*markers ? ECORE_IWARP_MARKERS_EN : 0)),
          .crc_needed = *crc,
          .mpa_rev = *mpa_revision == 1 ? ECORE_MPA_REV1 : ECORE_MPA_REV2,
          .mpa_rtr = kRtrTypes[static_cast<u8>(*rtr)],
          .mpa_peer2peer = *peer_to_peer};
}

}  // namespace qedsim::sim
