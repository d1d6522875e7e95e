#pragma once

#include <algorithm>
#include <vector>

#include "hal/base/units.h"

namespace qedsim {

/// A tournament tree, which finds the earliest of an array of times. The lowest index (`place`)
/// wins a tie. Unlike a heap, it is updated without any branch that depends on the times, which
/// must not be negative.
class Tournament {
 public:
  struct Entry {
    Time time;
    u64 place;
  };

  /// Adds an element whose time is `kForever`, and returns its index.
  u32 add() {
    if (places_ == leaves_) grow();
    return places_++;
  }

  void set(u64 place, Time time) {
    Key* const tree = tree_.data();
    u64 node = leaves_ + place;
    Key winner = tree[node] = key_of({time, place});
    for (; node > 1; node /= 2) {
      const Key rival = tree[node ^ 1];
      tree[node / 2] = winner = rival < winner ? rival : winner;
    }
  }

  [[nodiscard]] Entry earliest() const { return entry_of(tree_[1]); }
  /// The entry that would be the earliest if the earliest were `kForever`.
  [[nodiscard]] Entry runner_up() const {
    Key best = key_of({kForever, 0});
    for (u64 node = leaves_ + earliest().place; node > 1; node /= 2) {
      const Key rival = tree_[node ^ 1];
      best = rival < best ? rival : best;
    }
    return entry_of(best);
  }

 private:
  /// A time and then a place, so that one comparison orders both.
  using Key = u128;

  static Key key_of(Entry entry) {
    return Key{static_cast<u64>(entry.time.count())} << 64 | entry.place;
  }
  static Entry entry_of(Key key) {
    return {Time{static_cast<i64>(key >> 64)}, static_cast<u64>(key)};
  }

  void grow() {
    const std::vector<Key> old(tree_.begin() + leaves_, tree_.end());
    leaves_ *= 2;
    tree_.assign(std::size_t{2} * leaves_, key_of({kForever, 0}));
    for (u32 place = 0; place < places_; ++place) set(place, entry_of(old[place]).time);
  }

  u32 places_ = 0;
  u32 leaves_ = 1;
  /// Node `n` holds the winner of `2n` and `2n + 1`.
  std::vector<Key> tree_ = std::vector<Key>(2, key_of({kForever, 0}));
};

}  // namespace qedsim
