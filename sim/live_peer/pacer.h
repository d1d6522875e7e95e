#pragma once

#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

class LivePort;

/// Keeps simulated time from passing faster than a live peer's, which is the wall clock.
///
/// Each step of the simulation is first waited for in real time. Time lost to computing is never
/// made up: a timeout would then end before the peer has had that long to answer.
class Pacer {
 public:
  void add(LivePort& port) { ports_.push_back(&port); }

  /// Whether some peer may yet send a frame.
  [[nodiscard]] bool has_peer() const;
  /// Waits for as long as `step` lasts, or until a peer has something to say. Returns how much of
  /// the step may be taken.
  [[nodiscard]] Time wait(Time step) const;
  /// After the step.
  void exchange() const;

 private:
  std::vector<LivePort*> ports_;
};

}  // namespace qedsim::sim
