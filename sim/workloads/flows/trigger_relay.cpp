#include "sim/workloads/flows/trigger_relay.h"

namespace qedsim::sim {

TriggerRelay::TriggerRelay(const FlowsSpec& spec, Half& half) : spec_(spec), half_(half) {
  half.on<WritePosted>([this](WritePosted write) {
    const FlowsSpec::Pool& pool = spec_.pools()[spec_.pool_of(write.flow)];
    flow_in_slot_[pool.first_target_slot + write.slot] = write.flow;
  });
  // A flow can fail after all of it has landed, if its last ACK is lost.
  half.on<FlowEnded>([this](const FlowEnded& failed) {
    if (std::exchange(missing_bytes(failed.flow), 0) == 0) return;
    activate(spec_.arrivals()[failed.flow].triggers.recv_done, false);
  });
}

void TriggerRelay::posting(u32 flow, u32 slot_in_pool) const {
  if (spec_.arrivals()[flow].triggers.recv_done == FlowTriggers::kNone) return;
  half_.send(spec_.pools()[spec_.pool_of(flow)].target_half, WritePosted{flow, slot_in_pool});
}

void TriggerRelay::ended(u32 flow, bool ok) const {
  const FlowTriggers& triggers = spec_.arrivals()[flow].triggers;
  if (triggers.send_done != FlowTriggers::kNone) activate(triggers.send_done, ok);
  if (ok || triggers.recv_done == FlowTriggers::kNone) return;
  half_.send(spec_.pools()[spec_.pool_of(flow)].target_half, FlowEnded{flow});
}

void TriggerRelay::landed(u64 slot, u64 bytes) {
  const auto found = flow_in_slot_.find(slot);
  if (found == flow_in_slot_.end()) return;
  u64& missing = missing_bytes(found->second);
  if (missing == 0) return;
  missing -= std::min(missing, bytes);
  if (missing == 0) activate(spec_.arrivals()[found->second].triggers.recv_done, true);
}

void TriggerRelay::activate(u32 trigger, bool ok) const {
  for (const u32 half : spec_.triggers().at(trigger).waiting_halves) {
    half_.send(half, TriggerActivated{trigger, ok});
  }
}

u64& TriggerRelay::missing_bytes(u32 flow) {
  return missing_bytes_.try_emplace(flow, spec_.arrivals()[flow].bytes).first->second;
}

}  // namespace qedsim::sim
