#pragma once

#include "sim/workloads/flows/flows_spec.h"
#include "sim/workloads/halves/half.h"

namespace qedsim::sim {

/// Activates the triggers of the flows that one host sends or receives. An activation goes out of
/// band to each host that has a flow waiting for it.
class TriggerRelay {
 public:
  TriggerRelay(const FlowsSpec& spec, Half& half);

  // At a flow's source.
  void posting(u32 flow, u32 slot_in_pool) const;
  void ended(u32 flow, bool ok) const;

  // At its target. `slot` is among all of the half's.
  void landed(u64 slot, u64 bytes);
  void checked(u64 slot) { flow_in_slot_.erase(slot); }

 private:
  void activate(u32 trigger, bool ok) const;
  /// The bytes of the flow that have not landed. It is 0 once its trigger has been dealt with.
  u64& missing_bytes(u32 flow);

  const FlowsSpec& spec_;
  Half& half_;
  // These have only flows with a `recv_done` trigger.
  std::map<u64, u32> flow_in_slot_;
  std::map<u32, u64> missing_bytes_;
};

}  // namespace qedsim::sim
