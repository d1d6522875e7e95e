#pragma once

#include "sim/scenario/tables/line_reader.h"

namespace qedsim::sim {

/// Flow sizes, by a cumulative distribution that is straight between its points.
class SizeDistribution {
 public:
  static constexpr u64 kMaxFlowBytes = u64{1} << 48;

  /// Lines of `SIZE PERCENT`, as the HPCC ns-3 model has them. A file that ends at 1 and not at 100
  /// holds fractions.
  explicit SizeDistribution(LineReader& file);

  [[nodiscard]] double mean() const;
  /// The size that `fraction`, in [0, 1), of all flows lie below. It is at least 1.
  [[nodiscard]] u64 size_at(double fraction) const;

 private:
  struct Point {
    double size;
    double fraction;
  };

  std::vector<Point> points_;
};

}  // namespace qedsim::sim
