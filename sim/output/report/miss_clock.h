#pragma once

#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

/// Records the periods in which a request waits for a miss in any cache of one NIC.
class MissClock {
 public:
  /// One of the caches begins or ceases to hold a request up. `now` must not decrease.
  void hold_changed(bool is_held_up, Time now);

  /// The length of those periods between `from` and `to`. The NIC must have been simulated up to
  /// `to`.
  [[nodiscard]] Time between(Time from, Time to) const { return before(to) - before(from); }

 private:
  struct Period {
    Time start;
    Time end;
    Time earlier;  ///< The length of all periods before this one.
  };

  [[nodiscard]] Time before(Time time) const;

  u32 caches_held_up_ = 0;
  std::vector<Period> periods_;
};

}  // namespace qedsim::sim
