#include "sim/workloads/halves/transfer_half.h"

namespace qedsim::sim {

TransferHalf::TransferHalf(const TransferSpec& spec, const Site& site)
    : Half(spec, site), transfer_spec_(spec), output_folder_(site.output_folder) {
  // The flows refer to their rows, which must therefore not move.
  result_.flows.reserve(plan_.connections.size());
  for (const u32 index : plan_.connections) {
    const TransferSpec::PlannedFlow& planned = spec.flows()[index];
    const std::optional<HalfPlan::Place>& peer = is_source() ? planned.target : planned.source;
    flows_.push_back({.index = index,
                      .position = static_cast<u32>(flows_.size()),
                      .plan = planned,
                      .peer = peer ? std::optional(peer->half) : std::nullopt,
                      .record = add_flow(index, planned.hosts, planned.number)});
  }
  on<FlowFailed>([this](FlowFailed failed) {
    Flow& flow = flow_of(failed.flow);
    flow.has_failed = true;
    on_peer_failure(flow);
  });
}

TransferHalf::Flow& TransferHalf::flow_of(u32 index) {
  const TransferSpec::PlannedFlow& planned = transfer_spec_.flows()[index];
  return flows_[(is_source() ? planned.source : planned.target)->position];
}

void TransferHalf::open_sink(Flow& flow) {
  if (!flow.plan.sink.empty()) {
    flow.sink = std::make_unique<SinkFile>(output_folder_ / flow.plan.sink);
  }
}

void TransferHalf::close_files() {
  for (Flow& flow : flows_) {
    if (flow.sink) flow.sink->flush();
  }
}

void TransferHalf::fail(Flow& flow, std::string_view status) {
  Half::fail(flow.record, status);
  if (!std::exchange(flow.has_failed, true)) tell_peer(flow, FlowFailed{flow.index});
}

void TransferHalf::fail_all(std::string_view status) {
  for (Flow& flow : flows_) fail(flow, status);
}

}  // namespace qedsim::sim
