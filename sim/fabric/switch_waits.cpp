// What a switch's ports wait for: for adaptive balancing, and for the stall report.
#include "hal/wire/net/traffic.h"
#include "sim/fabric/switch.h"

namespace qedsim::sim {

/// A pause has no known end, so it counts for more than any queue. A dead link's queue is always
/// empty, and would otherwise draw all frames.
Time Switch::Port::wait_for(const wire::Frame& frame) const {
  if (!has_carrier) return kForever;
  const Time wait = link.rate.time_for(queues.bytes()) + std::max(Time{}, wire_free - owner.now_);
  const transport::Priorities paused = pause.paused(owner.now_);
  if (paused == 0) return wait;
  const u8 priority = wire::priority_of(wire::traffic_class_of(frame.bytes()));
  return (paused & transport::bit_of(priority)) != 0 ? wait + kForever / 2 : wait;
}

/// A paused port needs room in the peer's buffer for its link and priority. Its own frames take up
/// such room for the links over which they came. If these waits form a cycle, the ports are in a
/// PFC deadlock.
void Switch::Port::list_waits(std::vector<Wait>& waits) const {
  const u32 peer = link.across_from(owner.node_);
  const auto held = static_cast<u8>(queues.occupied() & pause.paused(owner.now_));
  for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
    if ((held & transport::bit_of(priority)) == 0) continue;
    const auto room_at = [&](u32 node, u32 over_link) {
      return fmt::format("buffer of node {} for link {} and priority {}", node, over_link,
                         priority);
    };
    Wait& wait = waits.emplace_back(Wait{
        fmt::format("is paused by {} on priority {}, and has sent none of its {} bytes since {} ns",
                    owner.fabric_.layout.name(peer), priority, queues.bytes(priority),
                    queues.stalled_since(priority) / 1ns),
        {.needs = room_at(peer, link_index)}});
    const Ring<EgressQueues::Entry>& entries = queues.entries(priority);
    for (u32 i = 0; i < entries.size(); ++i) {
      wait.resources.holds.insert(
          room_at(owner.node_, owner.ports_[entries[i].ingress]->link_index));
    }
  }
}

}  // namespace qedsim::sim
