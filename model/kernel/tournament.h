#pragma once

#include <algorithm>
#include <vector>

#include "hal/base/units.h"

namespace qedsim {

/// A tournament tree, which finds the earliest of an array of times. The lowest index (`place`)
/// wins a tie. Unlike a heap, it is updated without any branch that depends on the times.
class Tournament {
 public:
  struct Entry {
    Time time = kForever;
    u64 place = 0;
  };

  /// Adds an element whose time is `kForever`, and returns its index.
  u32 add() {
    if (places_ == leaves_) grow();
    return places_++;
  }

  void set(u64 place, Time time) {
    Entry* const tree = tree_.data();
    u64 node = leaves_ + place;
    tree[node] = {time, place};
    for (; node > 1; node /= 2) {
      const Entry& rival = tree[node ^ 1];
      // A rival on the left also wins a tie.
      const bool loses = rival.time - Time{node % 2} < time;
      place += (rival.place - place) * static_cast<u64>(loses);
      time = std::min(time, rival.time);
      tree[node / 2] = {time, place};
    }
  }

  [[nodiscard]] const Entry& earliest() const { return tree_[1]; }

 private:
  void grow() {
    const std::vector<Entry> old(tree_.begin() + leaves_, tree_.end());
    leaves_ *= 2;
    tree_.assign(std::size_t{2} * leaves_, {});
    for (u32 place = 0; place < places_; ++place) set(place, old[place].time);
  }

  u32 places_ = 0;
  u32 leaves_ = 1;
  /// Node `n` holds the winner of `2n` and `2n + 1`.
  std::vector<Entry> tree_ = std::vector<Entry>(2);
};

}  // namespace qedsim
