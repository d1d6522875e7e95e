#pragma once

#include <set>
#include <utility>

#include "hal/base/units.h"

namespace qedsim {

/// A block's timers, with at most one deadline for each key.
template <class Key>
class Deadlines {
 public:
  /// `slot` is the owner's record of this key's deadline, which starts as `kNever`.
  void set(Key key, Cycle& slot, Cycle due) {
    if (slot != kNever) due_.erase({slot, key});
    slot = due;
    if (due != kNever) due_.emplace(due, key);
  }
  [[nodiscard]] Cycle next() const { return due_.empty() ? kNever : due_.begin()->first; }
  [[nodiscard]] Key next_key() const { return due_.begin()->second; }
  /// The cycle on which the block must wake, or `kNever` if the last call already returned it.
  Cycle take_alarm(Cycle now) {
    const Cycle alarm = std::max(next(), now + 1);
    return std::exchange(last_alarm_, alarm) != alarm ? alarm : kNever;
  }

 private:
  Cycle last_alarm_ = kNever;
  std::set<std::pair<Cycle, Key>> due_;
};

}  // namespace qedsim
