#pragma once

#include "sim/scenario/tables/line_reader.h"

namespace qedsim::sim {

/// A cumulative distribution of flow sizes, which is interpolated linearly between its points.
class SizeDistribution {
 public:
  static constexpr u64 kMaxFlowBytes = u64{1} << 48;

  /// Reads lines of `SIZE PERCENT`, as the HPCC ns-3 model does. A file that ends at 1 and not at
  /// 100 holds fractions.
  explicit SizeDistribution(LineReader& file);
  /// The web-search traffic of Alizadeh et al., "Data Center TCP (DCTCP)", SIGCOMM 2010, at the
  /// points that the HPCC paper's simulations use.
  static SizeDistribution web_search();

  [[nodiscard]] double mean() const;
  /// The quantile for `fraction`, which is in [0, 1). It is at least one byte.
  [[nodiscard]] u64 size_at(double fraction) const;

 private:
  struct Point {
    double size;
    double fraction;
  };

  explicit SizeDistribution(std::vector<Point> points) : points_(std::move(points)) {}

  std::vector<Point> points_;
};

}  // namespace qedsim::sim
