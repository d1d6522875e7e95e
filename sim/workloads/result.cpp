#include "sim/workloads/result.h"

namespace qedsim::sim {

void FlowResult::merge(const FlowResult& other) {
  from = other.from;
  to = other.to;
  qp = other.qp;
  index = other.index;
  bytes += other.bytes;
  if (!start) start = other.start;
  finish = std::max(finish, other.finish);
  ideal = std::max(ideal, other.ideal);
  if (status.empty() || other.failed_at < failed_at) status = other.status;
  failed_at = std::min(failed_at, other.failed_at);
}

void WorkloadResult::add_message(Time message_latency, const StageTimes& stages) {
  ++messages;
  latency.add(message_latency);
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    stage_totals[stage] += static_cast<u64>(stages[stage].count());
  }
}

void WorkloadResult::merge(const WorkloadResult& other) {
  if (other.status.empty() || (!status.empty() && other.failed_at < failed_at)) {
    status = other.status;
  }
  failed_at = std::min(failed_at, other.failed_at);
  messages += other.messages;
  bytes += other.bytes;
  mismatched_bytes += other.mismatched_bytes;
  latency.merge(other.latency);
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    stage_totals[stage] += other.stage_totals[stage];
  }
  for (const FlowResult& flow : other.flows) {
    if (flow.index >= flows.size()) flows.resize(flow.index + 1);
    flows[flow.index].merge(flow);
  }

  if (local.empty()) local = other.local;
  for (const auto& [name, value] : other.extras) extras[name] = std::max(extras[name], value);
  for (const auto& [name, count] : other.extra_counts) extra_counts[name] += count;
  for (const auto& [name, moved] : other.extra_rates) extra_rates[name] += moved;
  for (const auto& [name, word] : other.extra_words) {
    if (extra_words[name].empty()) extra_words[name] = word;
  }
}

}  // namespace qedsim::sim
