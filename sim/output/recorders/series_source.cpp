#include "sim/output/recorders/series_source.h"

#include <algorithm>

namespace qedsim::sim {
namespace {

struct CountedMetric {
  std::string_view block;
  std::string_view counter;
  Metric metric;
};

constexpr std::array<CountedMetric, 2> kCountedMetrics{
    {{"scatter", "payload_bytes", Metric::kGoodputGbps},
     {"gather", "payload_bytes", Metric::kSentGbps}}};

double value_of(Metric metric, double growth, Time interval) {
  switch (metric) {
    case Metric::kQueueBytes:
    case Metric::kPausedFraction: return growth / static_cast<double>(interval.count());
    case Metric::kPauses: return growth;
    default: return growth * 8 / to_nanoseconds(interval);
  }
}

}  // namespace

SeriesSource::SeriesSource(Component& domain) : domain_(domain) {
  for (Component* part : domain.parts()) {
    if (auto* sampled = dynamic_cast<Sampled*>(part)) parts_.push_back(sampled);
    for (const auto& [block, name, metric] : kCountedMetrics) {
      if (part->label() != block) continue;
      counters_.emplace_back(*std::ranges::find(part->counters(), name, &Counter::name), metric);
    }
  }
}

std::vector<SeriesRow> SeriesSource::rows_at(Time now, Time interval) {
  interval_ = interval;
  for (const auto& [counter, metric] : counters_) total(domain_, metric, **counter);
  for (Sampled* part : parts_) part->sample(*this, now);
  return std::exchange(rows_, {});
}

void SeriesSource::total(const Component& source, Metric metric, u128 value) {
  Total& known = totals_[{&source, metric}];
  const u128 growth = value - std::exchange(known.value, value);
  if (!std::exchange(known.was_growing, growth != 0) && growth == 0) return;
  rows_.push_back({scope_of(source), name_of(metric),
                   value_of(metric, static_cast<double>(growth), interval_)});
}

void SeriesSource::reading(const Component& source, std::string_view object, std::string_view name,
                           double value) {
  rows_.push_back({fmt::format("{}.{}", scope_of(source), object), name, value, true});
}

std::string SeriesSource::scope_of(const Component& part) const {
  return part.label().starts_with("port") ? part.path() : domain_.path();
}

}  // namespace qedsim::sim
