#pragma once

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "hal/base/units.h"

namespace qedsim {

/// Records which of up to 64 blocks are due on which cycle. The next 64 cycles are a timing wheel
/// of bit masks, so a duplicate request costs nothing. Later cycles, which are few, are kept in a
/// sorted list.
class Calendar {
 public:
  using Blocks = u64;
  static constexpr unsigned kMaxBlocks = 64;

  /// Schedules `blocks` for the cycle after the last one taken. This is the fast path for most
  /// tokens.
  void add_next(Blocks blocks) { next_blocks_ |= blocks; }

  /// Schedules `blocks` for `cycle`, which must be after the last cycle taken.
  void add(Cycle cycle, Blocks blocks) {
    first_timed_ = std::min(first_timed_, cycle);
    if (cycle - start_ < kSlots) [[likely]] {
      wheel_[cycle % kSlots] |= blocks;
      occupied_ |= u64{1} << cycle % kSlots;
    } else {
      add_far(cycle, blocks);
    }
  }

  /// Returns the next cycle on which a block is due, or `kNever` if there is none.
  [[nodiscard]] Cycle next() const { return next_blocks_ != 0 ? start_ : first_timed_; }

  /// Removes and returns the blocks that are due at `cycle`, which must be no later than `next()`.
  [[gnu::always_inline]] Blocks take(Cycle cycle) {
    start_ = cycle + 1;
    const Blocks due = std::exchange(next_blocks_, 0);
    return cycle == first_timed_ ? due | take_timed(cycle) : due;
  }

 private:
  static constexpr u32 kSlots = 64;

  struct Entry {
    Cycle cycle;
    Blocks blocks;
  };

  [[gnu::noinline]] void add_far(Cycle cycle, Blocks blocks) {
    if (cycle == kNever) return;
    // Most new entries are earlier than the long timers in the list, so search from the end.
    auto place = far_.end();
    while (place != far_.begin() && place[-1].cycle < cycle) --place;
    if (place != far_.begin() && place[-1].cycle == cycle) {
      place[-1].blocks |= blocks;
    } else {
      far_.insert(place, {cycle, blocks});
    }
    first_far_ = far_.back().cycle;
  }

  [[gnu::always_inline]] Blocks take_timed(Cycle cycle) {
    Blocks due = std::exchange(wheel_[cycle % kSlots], 0);
    occupied_ &= ~(u64{1} << cycle % kSlots);
    if (cycle == first_far_) due |= take_far();
    first_timed_ = first_far_;
    if (occupied_ != 0) {
      const int ahead = std::countr_zero(std::rotr(occupied_, static_cast<int>(start_ % kSlots)));
      first_timed_ = std::min(first_far_, start_ + static_cast<u32>(ahead));
    }
    return due;
  }

  Blocks take_far() {
    const Blocks due = far_.back().blocks;
    far_.pop_back();
    first_far_ = far_.empty() ? kNever : far_.back().cycle;
    return due;
  }

  Cycle start_ = 0;
  Blocks next_blocks_ = 0;
  Cycle first_timed_ = kNever;  ///< The first cycle in the wheel or the list.
  u64 occupied_ = 0;            ///< A bit for each slot of the wheel.
  Cycle first_far_ = kNever;
  std::vector<Entry> far_;  ///< Latest first.
  std::array<Blocks, kSlots> wheel_{};
};

}  // namespace qedsim
