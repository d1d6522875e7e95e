#pragma once

#include <map>

#include "hal/base/component.h"
#include "hal/base/series.h"

namespace qedsim::sim {

struct SeriesRow {
  static constexpr std::string_view kRate = "rate_gbps";

  std::string scope;
  std::string_view metric;
  double value;
  /// Whether it is the value at the interval's end, and not a mean or a sum over the interval.
  bool is_reading = false;
};

/// Samples the time series of one NIC or switch. After a metric's first zero, further zeros are
/// omitted, so that idle ports and idle time take no space.
class SeriesSource final : private SeriesSink {
 public:
  explicit SeriesSource(Component& domain);

  /// Returns the rows for the `interval` that ends at `now`.
  std::vector<SeriesRow> rows_at(Time now, Time interval);

 private:
  struct Total {
    u128 value = 0;
    bool was_growing = false;
  };

  void total(const Component& source, Metric metric, u128 value) override;
  void reading(const Component& source, std::string_view object, std::string_view name,
               double value) override;
  /// A NIC is one scope; a switch has one for each port.
  [[nodiscard]] std::string scope_of(const Component& part) const;

  const Component& domain_;
  std::vector<Sampled*> parts_;
  std::vector<std::pair<const Counter*, Metric>> counters_;
  std::map<std::pair<const Component*, Metric>, Total> totals_;
  Time interval_{};
  std::vector<SeriesRow> rows_;
};

}  // namespace qedsim::sim
