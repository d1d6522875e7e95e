#include "sim/output/report/miss_clock.h"

#include <algorithm>

namespace qedsim::sim {

void MissClock::hold_changed(bool is_held_up, Time now) {
  if (is_held_up && caches_held_up_++ == 0) periods_.push_back({now, kForever, before(now)});
  if (!is_held_up && --caches_held_up_ == 0) periods_.back().end = now;
}

Time MissClock::before(Time time) const {
  const auto next = std::ranges::upper_bound(periods_, time, {}, &Period::start);
  if (next == periods_.begin()) return {};
  const Period& period = *std::prev(next);
  return period.earlier + std::min(time, period.end) - period.start;
}

}  // namespace qedsim::sim
