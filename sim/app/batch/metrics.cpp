#include "sim/app/batch/metrics.h"

#include "sim/app/run/results.h"
#include "sim/output/report/figures.h"
#include "sim/output/report/slowdown.h"

namespace qedsim::batch {
namespace {

std::vector<std::string> default_metrics(const sim::Scenario& scenario) {
  std::vector<std::string> metrics;
  for (const auto& workload : scenario.workloads) {
    for (const char* field : {"goodput_gbps", "latency_ns.p50", "latency_ns.p99"}) {
      metrics.push_back(fmt::format("workloads.{}.{}", *workload->name, field));
    }
  }
  metrics.insert(metrics.end(), {"totals.retransmits", "totals.drops", "totals.pfc_pauses"});
  for (const auto& workload : scenario.workloads) {
    const std::string prefix = fmt::format("workloads.{}.", *workload->name);
    if (*workload->kind == "collective") metrics.push_back(prefix + "bus_gbps");
    if (!sim::has_slowdown_by_size(*workload)) continue;
    metrics.insert(metrics.end(), {prefix + "slowdown.p50", prefix + "slowdown.p99"});
  }
  return metrics;
}

std::string without_number(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

/// Throws an InputError unless `path` names a single value in `shape`. Another point of the grid
/// may have more hosts, switches or ports, so `src7` is accepted if `src0` exists.
void check_metric(const sim::Json& shape, const std::string& path) {
  const bool has_numbered_parts = path.starts_with("hosts.") || path.starts_with("switches.");
  const sim::Json* at = &shape;
  for (const std::string& key : split(path, '.')) {
    std::vector<std::string> keys;
    for (const auto& item : at->items()) {
      if (at->is_object()) keys.push_back(item.key());
    }
    auto found = std::ranges::find(keys, key);
    if (found == keys.end() && has_numbered_parts && key != without_number(key)) {
      found = std::ranges::find(keys, without_number(key), without_number);
    }
    if (found == keys.end()) {
      throw InputError(
          "--metric " + path,
          fmt::format("the results have no '{}' there{}", key,
                      keys.empty() ? "" : "; the nearest is '" + nearest(key, keys) + "'"));
    }
    at = &at->at(*found);
  }
  if (at->is_structured()) throw InputError("--metric " + path, "that is not a single value");
}

}  // namespace

std::vector<std::string> choose_metrics(std::span<const std::string> wanted,
                                        const sim::Scenario& scenario) {
  if (wanted.empty()) return default_metrics(scenario);
  const sim::Json shape = sim::collect_results(sim::Simulation(scenario, {}));
  std::vector<std::string> metrics;
  for (const std::string& list : wanted) {
    for (const std::string& item : split(list, ',')) {
      const std::string path(trim(item));
      check_metric(shape, path);
      if (std::ranges::count(metrics, path) == 0) metrics.push_back(path);
    }
  }
  return metrics;
}

std::string metric_value(const sim::Json& results, const std::string& path) {
  const sim::Json* at = &results;
  for (const std::string& key : split(path, '.')) {
    if (!at->contains(key)) return {};
    at = &at->at(key);
  }
  return at->is_null() ? "" : sim::text_of(*at);
}

}  // namespace qedsim::batch
