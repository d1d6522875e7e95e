#pragma once

#include <optional>

#include "hal/base/units.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

/// Tracks since when a requester has been waiting for the peer's ACK or response. The wait starts
/// only when a packet leaves the port, because a packet can stay in this NIC for longer than the
/// ACK timeout if the port is slow or paused.
class PeerWait {
 public:
  /// Called when transmission starts or restarts. The peer may discard packets that were built
  /// earlier, so they do not start a wait.
  void restart(Psn unacknowledged, Cycle now) {
    unacknowledged_ = departed_ = unacknowledged;
    restarted_ = now;
  }

  /// Called when a packet that requests an ACK or response for all PSNs before `end` leaves the
  /// port.
  void on_departure(Psn end, Cycle built, Cycle now) {
    latest_ = {built, now};
    if (built < restarted_) return;
    if (!since()) since_ = now;
    departed_ = end;
  }

  void on_progress(Psn unacknowledged) { unacknowledged_ = unacknowledged; }

  /// The cycle at which the wait began. Empty if every packet that has left has been answered.
  [[nodiscard]] std::optional<Cycle> since() const {
    return unacknowledged_.precedes(departed_) ? std::optional(since_) : std::nullopt;
  }

  /// When the packet that was built in that cycle left. Empty unless it is the latest to have left.
  [[nodiscard]] std::optional<Cycle> departure_of(Cycle built) const {
    return latest_.built == built ? std::optional(latest_.left) : std::nullopt;
  }

 private:
  struct {
    Cycle built = 0;
    Cycle left = 0;
  } latest_;
  Psn unacknowledged_{};
  Psn departed_{};
  Cycle restarted_ = 0;
  Cycle since_ = 0;
};

}  // namespace qedsim::transport
