#include "sim/workloads/flows/trigger_board.h"

namespace qedsim::sim {

void TriggerBoard::add(u32 flow, const FlowTriggers& triggers, u32 activators) {
  Trigger& trigger = triggers_.try_emplace(triggers.start, Trigger{activators}).first->second;
  trigger.waiters.push_back({flow, triggers.activations});
  ++flows_;
}

void TriggerBoard::activate(u32 trigger, bool ok) {
  const auto found = triggers_.find(trigger);
  if (found == triggers_.end()) return;
  auto& [possible, activations, waiters, released] = found->second;
  ok ? ++activations : --possible;
  while (released < waiters.size() && waiters[released].activations <= activations) {
    released_.push({waiters[released++].flow, true});
  }
  for (; released < waiters.size() && waiters.back().activations > possible; waiters.pop_back()) {
    released_.push({waiters.back().flow, false});
  }
}

std::optional<TriggerBoard::Release> TriggerBoard::take_released() {
  if (released_.empty()) return std::nullopt;
  --flows_;
  return released_.pop();
}

}  // namespace qedsim::sim
