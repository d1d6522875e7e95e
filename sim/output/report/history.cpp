#include "sim/output/report/history.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

bool is_reading(std::string_view metric) { return metric == SeriesRow::kRate; }

float blank(std::string_view metric) { return is_reading(metric) ? NAN : 0; }

/// Merges the `values` of the `narrow` bins into the `wide` bins, each `ratio` times as wide.
std::vector<float> regrouped(std::string_view metric, std::span<const float> values,
                             std::span<const i64> narrow, i64 ratio, std::span<const i64> wide) {
  std::vector<float> result(wide.size(), blank(metric));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto bin = std::ranges::lower_bound(wide, narrow[i] / ratio);
    if (bin == wide.end() || std::isnan(values[i])) continue;
    float& value = result[static_cast<std::size_t>(bin - wide.begin())];
    value = is_reading(metric) ? values[i] : value + values[i] / static_cast<float>(ratio);
  }
  return result;
}

}  // namespace

History::Track::Track(Time origin, std::optional<Time> interval)
    : origin_(origin), interval_(interval), width_(interval.value_or(kNarrowestBin)) {}

Time History::Track::next_sample(Time time) const {
  return time < origin_ ? origin_ : time - (time - origin_) % interval() + interval();
}

void History::Track::add(Time time, std::span<const SeriesRow> rows) {
  if (time <= origin_ || rows.empty()) return;
  const i64 bin = (time - Time{1} - origin_) / width_;
  if (bins_.empty() || bins_.back() != bin) bins_.push_back(bin);
  const double share = to_nanoseconds(interval()) / to_nanoseconds(width_);
  for (const auto& [scope, metric, value, is_snapshot] : rows) {
    if (is_snapshot && !is_reading(metric)) continue;
    std::vector<float>& values = series_[{scope, std::string(metric)}];
    values.resize(bins_.size(), blank(metric));
    values.back() = static_cast<float>(is_reading(metric) ? value : values.back() + value * share);
  }
  // An automatic sampling interval doubles with the bin width, so widen only at a multiple of the
  // doubled interval.
  const bool may_widen = interval_ || (time - origin_) % (2 * interval()) == Time{};
  if (bins_.size() > kMaxBins && may_widen) widen();
}

void History::Track::widen() {
  std::vector<i64> wide;
  for (const i64 bin : bins_) {
    if (wide.empty() || wide.back() != bin / 2) wide.push_back(bin / 2);
  }
  for (auto& [name, values] : series_) values = regrouped(name.second, values, bins_, 2, wide);
  bins_ = std::move(wide);
  width_ *= 2;
}

History::History(Time origin, std::optional<Time> interval)
    : origin_(origin - origin % interval.value_or(kNarrowestBin)), interval_(interval) {}

void History::gather_tracks(Ranks& ranks) { gather(ranks, tracks_); }

History::Summary History::summary(Time end) const {
  Time width = interval_.value_or(kNarrowestBin);
  for (const auto& [position, track] : tracks_) width = std::max(width, track.width_);
  while (bins_to_keep(width, end).size() > kMaxBins) width *= 2;

  Summary summary{origin_, width, bins_to_keep(width, end)};
  for (const auto& [position, track] : tracks_) {
    for (const auto& [name, values] : track.series_) {
      const auto& [scope, metric] = name;
      summary.curves.push_back(
          {scope, metric,
           regrouped(metric, values, track.bins_, width / track.width_, summary.bins)});
    }
  }
  return summary;
}

/// Returns the bins that have data, and the empty bins at both ends of each gap, so that a plotted
/// line stays at zero across the gap.
std::vector<i64> History::bins_to_keep(Time width, Time end) const {
  const i64 count = std::max(end - origin_, Time{}) / width;
  std::set<i64> bins{0, count - 1};
  for (const auto& [position, track] : tracks_) {
    for (const i64 narrow : track.bins_) {
      const i64 bin = narrow / (width / track.width_);
      bins.insert({bin - 1, bin, bin + 1});
    }
  }
  std::erase_if(bins, [&](i64 bin) { return bin < 0 || bin >= count; });
  return {bins.begin(), bins.end()};
}

}  // namespace qedsim::sim
