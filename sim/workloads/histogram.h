#pragma once

#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

/// Durations in bounded memory. Each power of two has 128 buckets, so percentiles are good to 1%.
class Histogram {
 public:
  void add(Time sample);
  void merge(const Histogram& other);

  [[nodiscard]] u64 count() const { return count_; }
  // These three need at least one sample.
  [[nodiscard]] Time min() const { return min_; }
  [[nodiscard]] Time max() const { return max_; }
  /// The smallest sample that `percent` of all are no larger than.
  [[nodiscard]] Time percentile(u32 percent) const;
  /// For each bucket that holds samples, in order: its middle, and how many it holds.
  [[nodiscard]] std::vector<std::pair<Time, u64>> distribution() const;

 private:
  std::vector<u64> buckets_;
  u64 count_ = 0;
  Time min_ = kForever;
  Time max_{};
};

}  // namespace qedsim::sim
