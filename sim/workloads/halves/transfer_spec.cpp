#include "sim/workloads/halves/transfer_spec.h"

namespace qedsim::sim {

void TransferSpec::plan_flows(Plan& plan, std::span<const HostPair> pairs, u32 flows_per_pair,
                              const Param<Text>& sink_file, OwnHalf own_half) {
  using enum HalfPlan::Role;
  const auto place = [&](u32 host, HalfPlan::Role role,
                         bool is_alone) -> std::optional<HalfPlan::Place> {
    if (plan.host_of(host).is_foreign()) return std::nullopt;
    const u32 half = is_alone ? halves_.add(host, role) : halves_.shared(host, role);
    return halves_.attach(half, static_cast<u32>(flows_.size()));
  };
  for (const HostPair pair : pairs) {
    for (u32 number = 0; number < flows_per_pair; ++number) {
      PlannedFlow flow{.hosts = pair,
                       .number = number,
                       .source = place(pair.from, kSource, own_half != OwnHalf::kNeither),
                       .target = place(pair.to, kTarget, own_half == OwnHalf::kBoth)};
      if (sink_file.has_value()) {
        const std::string name = fmt::format("{}-{}-{}", plan.fabric->name(pair.from),
                                             plan.fabric->name(pair.to), number);
        flow.sink = claim_sink(sink_file, name, plan);
      }
      flows_.push_back(std::move(flow));
    }
  }
}

}  // namespace qedsim::sim
