#pragma once

#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

/// A histogram of durations. Each power of two has 128 buckets, so percentiles are accurate to 1%.
class Histogram {
 public:
  void add(Time sample);
  void merge(const Histogram& other);
  void serialize(auto& archive) { archive(buckets_, count_, min_, max_); }

  [[nodiscard]] u64 count() const { return count_; }
  // These three need at least one sample.
  [[nodiscard]] Time min() const { return min_; }
  [[nodiscard]] Time max() const { return max_; }
  /// The smallest value that at least `percent` of the samples do not exceed.
  [[nodiscard]] Time percentile(u32 percent) const;
  /// The midpoint and the count of each bucket that holds samples, in ascending order.
  [[nodiscard]] std::vector<std::pair<Time, u64>> distribution() const;

 private:
  void widen(Time low, Time high);
  [[nodiscard]] Time value_at(u64 index) const;

  std::vector<u64> buckets_;  ///< From that of `min_` to that of `max_`.
  u64 count_ = 0;
  Time min_ = kForever;
  Time max_{};
};

}  // namespace qedsim::sim
