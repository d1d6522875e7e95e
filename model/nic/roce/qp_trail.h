#pragma once

#include "hal/base/wait.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {

/// What half of a QP last did, for the stall report. This is not part of the hardware. It is kept
/// because the context may be in host memory when the report is written.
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

  /// As the last event left it.
  struct Status {
    /// Completes "it waits for". Empty if the half has nothing to do.
    std::string_view waits_for;
    u16 wqes_outstanding = 0;
    u32 next_psn = 0;  ///< The requester's next new PSN, or the responder's expected PSN.
    std::optional<u32> unacknowledged_psn;
  };

  Packet sent;
  Packet seen;
  Status status;
  bool in_error = false;

  [[nodiscard]] bool is_worth_reporting() const { return in_error || !status.waits_for.empty(); }
  [[nodiscard]] std::string describe() const;
};

}  // namespace qedsim::nic
