#pragma once

#include "firmware/ecore/ecore_rdma_api.h"
#include "hal/base/param.h"
#include "model/nic/params.h"

namespace qedsim::sim {

/// The MPA options that the verbs driver requests. The defaults are those of the vendor's Linux
/// driver.
struct IwarpParams : ParamGroup {
  enum class Rtr : u8 { kAny, kSend, kWrite, kRead };

  using ParamGroup::ParamGroup;
  Param<Count> mpa_revision{this,
                            "mpa_revision",
                            2,
                            {1, 2},
                            "Revision 1 does not negotiate IRD, ORD or peer-to-peer mode"};
  Param<Flag> crc{this, "crc", true, "Ask for CRC32c; it is used if either side asks"};
  Param<Flag> markers{this, "markers", false, "Ask the peer to send markers"};
  Param<Flag> peer_to_peer{
      this, "peer_to_peer", true,
      "Begin connections with a ready-to-receive message, so that either side may send first"};
  Param<Choice<Rtr>> rtr{this, "rtr", Rtr::kAny,
                         "The types of ready-to-receive message that the NIC may use"};

  [[nodiscard]] bool either_side_may_send_first() const {
    return *mpa_revision == 2 && *peer_to_peer;
  }
  [[nodiscard]] ecore_iwarp_params for_ecore(const nic::TcpOffload::Params& tcp) const;
};

}  // namespace qedsim::sim
