// How the requester learns that a packet which asks for an answer has left the port.
#pragma once

#include "hal/base/units.h"
#include "model/transport/psn.h"

namespace qedsim::nic {

struct Departure {
  u16 icid;
  transport::Psn end;  ///< The packet asks for an answer to all PSNs before this.
  Cycle built;
};

/// Only bytes pass through `icrc`, so a frame's tag goes beside it, from `gather` to `tx_mac`.
struct FrameTag {
  u64 frame;  ///< Its number among the frames that pass `icrc`, from 0.
  Departure departure;
};

}  // namespace qedsim::nic
