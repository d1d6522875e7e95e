// How a NIC reports the progress of its send requests to an observer. An observer does not affect
// the simulation.
#pragma once

#include "hal/base/units.h"

namespace qedsim::platform {

enum class Milestone : u8 {
  kRung,          ///< The doorbell has reached the requester.
  kFetched,       ///< The WQE has reached the requester.
  kAcknowledged,  ///< The responder's ACK or response has reached the requester.
  kReported,      ///< The CQE is in host memory.
};

class MilestoneObserver {
 public:
  virtual ~MilestoneObserver() = default;

  /// The first `wqes` requests (modulo 2^16) of a send queue had passed `milestone` by `time`.
  virtual void passed(u16 icid, Milestone milestone, u16 wqes, Time time) = 0;
};

}  // namespace qedsim::platform
