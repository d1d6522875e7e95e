// A switch's entries in the stall report.
#include "sim/fabric/switch.h"

namespace qedsim::sim {

/// A paused port waits for the peer's egress ports that hold the frames which it has sent. If these
/// waits form a cycle, the ports are in a PFC deadlock.
void Switch::Port::list_waits(std::vector<Wait>& waits) const {
  const FabricLayout& layout = owner.fabric_.layout;
  const u32 peer = link.across_from(owner.node_);
  const auto held = static_cast<u8>(queues.occupied() & pause.paused(owner.now_));
  for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
    if ((held & transport::bit_of(priority)) == 0) continue;
    Wait& wait = waits.emplace_back(Wait{
        fmt::format("is paused by {} on priority {}, and has sent none of its {} bytes since {} ns",
                    layout.name(peer), priority, queues.bytes(priority),
                    queues.stalled_since(priority) / 1ns)});
    if (layout.is_host(peer)) continue;
    wait.on = owner.fabric_.switches[peer - layout.hosts()]->ports_holding(link_index, priority);
  }
}

std::vector<const Component*> Switch::ports_holding(u32 link, unsigned priority) const {
  std::vector<const Component*> holders;
  for (const auto& port : ports_) {
    const Ring<EgressQueues::Entry>& entries = port->queues.entries(priority);
    for (u32 i = 0; i < entries.size(); ++i) {
      if (ports_[entries[i].ingress]->link_index != link) continue;
      holders.push_back(port.get());
      break;
    }
  }
  return holders;
}

}  // namespace qedsim::sim
