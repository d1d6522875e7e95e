#pragma once

#include <optional>

#include "hal/base/units.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

/// Since when the peer has owed a requester an answer. It owes none for a packet that is still in
/// this NIC, which can take longer than the ACK timeout if the port is slow or paused.
class PeerWait {
 public:
  /// Sending starts, or starts again. The peer may discard whatever was built before now.
  void restart(Psn unacknowledged, Cycle now) {
    unacknowledged_ = departed_ = unacknowledged;
    restarted_ = now;
  }

  /// A packet has left the port, and asks for an answer to all before `end`.
  void on_departure(Psn end, Cycle built, Cycle now) {
    if (built < restarted_) return;
    if (!since()) since_ = now;
    departed_ = end;
  }

  void on_progress(Psn unacknowledged) { unacknowledged_ = unacknowledged; }

  /// Empty if every packet that has left has had its answer.
  [[nodiscard]] std::optional<Cycle> since() const {
    return unacknowledged_.precedes(departed_) ? std::optional(since_) : std::nullopt;
  }

 private:
  Psn unacknowledged_{};
  Psn departed_{};
  Cycle restarted_ = 0;
  Cycle since_ = 0;
};

}  // namespace qedsim::transport
