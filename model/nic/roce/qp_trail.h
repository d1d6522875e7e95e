#pragma once

#include "hal/base/wait.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {

/// What half of a QP last did, for the stall report. It is no part of the hardware, whose context
/// may be out in host memory when the question is asked.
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
    u32 next_psn = 0;  ///< The next new one to send, or the one expected.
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
