#include "sim/output/report/bottleneck.h"

#include <numeric>

#include "sim/output/report/load_probe.h"

namespace qedsim::sim {
namespace {

/// A load metric, and the mean at which it counts as saturated. A saturated part causes
/// backpressure in everything upstream, so causes have a higher rank than their symptoms.
struct LoadMetric {
  std::string_view metric;
  u32 rank;
  double threshold;
};

constexpr std::array<LoadMetric, 10> kLoadMetrics{{{load::kLinkOut, 5, 0.85},
                                                   {load::kLinkIn, 5, 0.85},
                                                   {load::kPcieUp, 5, 0.85},
                                                   {load::kPcieDown, 5, 0.85},
                                                   {load::kPacing, 4, 0.5},
                                                   {load::kPosting, 4, 0.8},
                                                   {load::kCacheMiss, 3, 0.5},
                                                   {kTrunkLoad, 2, 0.85},
                                                   {"paused_fraction", 1, 0.3},
                                                   {load::kBacklog, 0, 0.5}}};

const LoadMetric* find_load_metric(std::string_view metric) {
  const auto* found = std::ranges::find(kLoadMetrics, metric, &LoadMetric::metric);
  return found != kLoadMetrics.end() ? found : nullptr;
}

/// Scores a block that has a backlog; the furthest downstream scores highest. The DMA engine and
/// PCIe score above all others, since every block depends on them.
double backlog_score(const std::string& scope, std::span<const std::string> blocks) {
  const std::string block = scope.substr(scope.rfind('.') + 1);
  const auto position = static_cast<double>(std::ranges::find(blocks, block) - blocks.begin());
  return block == "dma" || block == "pcie" ? 2 * static_cast<double>(blocks.size()) - position
                                           : position;
}

}  // namespace

bool is_load(std::string_view metric) { return find_load_metric(metric) != nullptr; }

Bottleneck find_bottleneck(const History::Summary& history, Time start, Time finish,
                           const std::set<std::string>& nics, std::span<const std::string> blocks) {
  // Use only the bins that lie wholly between `start` and `finish`.
  const i64 first = history.number_at(start) + 1;
  const i64 last = history.number_at(finish);
  if (first >= last) return {};
  const auto begin = std::ranges::lower_bound(history.bins, first) - history.bins.begin();
  const auto end = std::ranges::lower_bound(history.bins, last) - history.bins.begin();
  const auto length = static_cast<double>(last - first);

  Bottleneck found{.idle = 1 - static_cast<double>(end - begin) / length};
  std::tuple<bool, u32, double> best{};
  for (const History::Curve& curve : history.curves) {
    const LoadMetric* load_metric = find_load_metric(curve.metric);
    const std::size_t dot = curve.scope.find('.');
    const bool is_near = curve.metric == kTrunkLoad || nics.contains(curve.scope.substr(0, dot)) ||
                         nics.contains(curve.scope.substr(0, curve.scope.find('.', dot + 1)));
    if (load_metric == nullptr || !is_near) continue;

    const double mean =
        std::accumulate(curve.values.begin() + begin, curve.values.begin() + end, 0.0) / length;
    const bool is_saturated = mean >= load_metric->threshold;
    const bool goes_by_position = is_saturated && curve.metric == load::kBacklog;
    const std::tuple score{is_saturated, is_saturated ? load_metric->rank : 0,
                           goes_by_position ? backlog_score(curve.scope, blocks) : mean};
    if (score <= best) continue;
    best = score;
    found.suspect = {&curve, std::min(mean, 1.0)};
    found.is_saturated = is_saturated;
  }
  return found;
}

}  // namespace qedsim::sim
