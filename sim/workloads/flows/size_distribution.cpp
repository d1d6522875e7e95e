#include "sim/workloads/flows/size_distribution.h"

#include <algorithm>

#include "hal/base/fraction.h"
#include "hal/base/quantity.h"

namespace qedsim::sim {

SizeDistribution::SizeDistribution(LineReader& file) {
  std::string last_origin;
  bool has_percent_sign = false;
  file.next_below_headings(std::array<std::string_view, 2>{
      "size bytes length", "percent percentile percentage cdf fraction probability share"});
  do {
    file.require_form("SIZE PERCENT");
    const Point point{static_cast<double>(file.read(0, parse_size)), file.read(1, Fraction::parse)};
    // Flows below the first point have its size.
    if (points_.empty()) points_.push_back({point.size, 0});
    if (point.size > kMaxFlowBytes) file.refuse(0, "a flow is at most 256TiB");
    if (point.size < points_.back().size) file.refuse(0, "the sizes must not fall");
    if (point.fraction < points_.back().fraction) {
      file.refuse(1, "the percentages are cumulative, and must not fall");
    }
    points_.push_back(point);
    has_percent_sign |= file.word(1).ends_with('%');
    last_origin = file.origin(1);
  } while (file.next());

  const double whole = points_.back().fraction;
  if (whole != 100 && whole != 1) {
    throw InputError(last_origin,
                     "the distribution must end at 100, or at 1 if it is in fractions");
  }
  if (whole == 100 && has_percent_sign) {
    throw InputError(last_origin, "write % after all of the percentages, or after none");
  }
  for (Point& point : points_) point.fraction /= whole;
}

SizeDistribution SizeDistribution::web_search() {
  return SizeDistribution({{0, 0},
                           {10e3, 0.15},
                           {20e3, 0.2},
                           {30e3, 0.3},
                           {50e3, 0.4},
                           {80e3, 0.53},
                           {200e3, 0.6},
                           {1e6, 0.7},
                           {2e6, 0.8},
                           {5e6, 0.9},
                           {10e6, 0.97},
                           {30e6, 1}});
}

double SizeDistribution::mean() const {
  double mean = 0;
  for (std::size_t i = 1; i < points_.size(); ++i) {
    const auto [low, high] = std::pair(points_[i - 1], points_[i]);
    mean += (low.size + high.size) / 2 * (high.fraction - low.fraction);
  }
  return std::max(mean, 1.0);
}

u64 SizeDistribution::size_at(double fraction) const {
  const auto high = std::ranges::upper_bound(points_, fraction, {}, &Point::fraction);
  const Point& low = *std::prev(high);
  const double along = (fraction - low.fraction) / (high->fraction - low.fraction);
  return std::max<u64>(1, static_cast<u64>(low.size + along * (high->size - low.size)));
}

}  // namespace qedsim::sim
