#pragma once

#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

class LivePort;

/// Keeps simulated time from passing faster than the wall clock while a live peer is connected.
///
/// Before each step of the simulation, the pacer waits for the step's length in real time. It never
/// makes up for time spent computing, because a simulated timeout could then expire before the peer
/// has had that much real time to answer.
class Pacer {
 public:
  void add(LivePort& port) { ports_.push_back(&port); }

  /// Whether any peer is still connected.
  [[nodiscard]] bool has_peer() const;
  /// Waits in real time until `step` has passed or a peer's socket is ready. Returns how far the
  /// simulation may advance, which is at most `step`.
  [[nodiscard]] Time wait(Time step) const;
  /// Exchanges frames with every peer. Call it after each step.
  void exchange() const;

 private:
  std::vector<LivePort*> ports_;
};

}  // namespace qedsim::sim
