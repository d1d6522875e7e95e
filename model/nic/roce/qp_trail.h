#pragma once

#include "hal/base/frequency.h"
#include "hal/base/wait.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {

/// What half of a QP last did, for the stall report and for waveforms. This is not part of the
/// hardware. It is kept because the context may be in host memory when the report is written.
struct QpTrail {
  struct Packet {
    Packet() = default;
    Packet(const wire::TransportHeaders& headers, Cycle now)
        : cycle(now), psn(headers.bth.psn), operation(headers.bth.operation), aeth(headers.aeth) {}

    Cycle cycle = kNever;
    u32 psn = 0;
    wire::Operation operation{};
    wire::Aeth aeth{};
  };

  enum class State : u8 {
    kIdle,
    kInRnrDelay,
    kAwaitingWqe,
    kAwaitingTurn,
    kAwaitingDriver,
    kAwaitingAnswer,
    kAwaitingUntimedAnswer,
    kAwaitingTurnToAnswer,
    kAwaitingRequest,
    kError,
  };

  /// As the last event left it.
  struct Status {
    State state = State::kIdle;
    u16 wqes_outstanding = 0;
    u32 next_psn = 0;  ///< The requester's next new PSN, or the responder's expected PSN.
    std::optional<u32> unacknowledged_psn;
  };

  Packet sent;
  Packet seen;
  Status status;

  [[nodiscard]] bool is_worth_reporting() const { return status.state != State::kIdle; }
  [[nodiscard]] std::string describe(const CoreClock& clock) const;
};

}  // namespace qedsim::nic
