#include "sim/output/report/slowdown.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace qedsim::sim {

std::optional<double> slowdown_of(const FlowResult& flow) {
  if (flow.status != "ok" || !flow.finish || flow.ideal == Time{}) return std::nullopt;
  const double ratio = to_nanoseconds(*flow.finish - *flow.start) / to_nanoseconds(flow.ideal);
  return std::round(ratio * 1e4) / 1e4;
}

double percentile_of(std::span<const double> sorted, u32 percent) {
  return sorted[std::max<std::size_t>(1, divide_up(sorted.size() * percent, 100)) - 1];
}

SlowdownBySize::SlowdownBySize(std::vector<Sample> flows) {
  constexpr std::size_t kFlowsForATail = 100;
  const std::size_t groups = std::clamp<std::size_t>(flows.size() / kFlowsForATail, 10, 20);
  std::ranges::sort(flows, {}, &Sample::bytes);
  std::size_t taken = 0;
  for (std::size_t group = 1; group <= groups; ++group) {
    const std::size_t share = flows.size() * group / groups;
    if (share <= taken) continue;
    const u64 least = flows[taken].bytes;
    const u64 most = flows[share - 1].bytes;
    std::vector<double> slowdowns;
    while (taken < flows.size() && flows[taken].bytes <= most) {
      slowdowns.push_back(flows[taken++].slowdown);
    }
    std::ranges::sort(slowdowns);
    groups_.push_back({least, most, slowdowns.size(), percentile_of(slowdowns, 50),
                       percentile_of(slowdowns, 95), percentile_of(slowdowns, 99)});
  }
}

SlowdownBySize SlowdownBySize::of(const WorkloadResult& workload) {
  std::vector<Sample> flows;
  for (const FlowResult& flow : workload.flows) {
    if (const auto slowdown = slowdown_of(flow)) flows.push_back({flow.bytes, *slowdown});
  }
  return SlowdownBySize(std::move(flows));
}

std::string SlowdownBySize::csv_rows(std::string_view prefix) const {
  std::string rows;
  for (const Group& group : groups_) {
    rows += fmt::format("{}{},{},{},{:.4f},{:.4f},{:.4f}\n", prefix, group.min_bytes,
                        group.max_bytes, group.flows, group.p50, group.p95, group.p99);
  }
  return rows;
}

Json SlowdownBySize::json() const {
  Json list = Json::array();
  for (const Group& group : groups_) {
    list.push_back({{"min_bytes", group.min_bytes},
                    {"max_bytes", group.max_bytes},
                    {"flows", group.flows},
                    {"p50", group.p50},
                    {"p95", group.p95},
                    {"p99", group.p99}});
  }
  return list;
}

}  // namespace qedsim::sim
