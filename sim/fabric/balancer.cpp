#include "sim/fabric/balancer.h"

namespace qedsim::sim {

Balancer::Entry& Balancer::entry_of(u64 flow) {
  if (table_.empty()) table_.resize(kTableEntries);
  return table_[flow % kTableEntries];
}

u64 Balancer::flowlet(u64 flow, Time now) {
  Entry& entry = entry_of(flow);
  if (now - std::exchange(entry.last_frame, now) >= *params_.flowlet_gap) ++entry.count;
  return Random::mix(flow + entry.count);
}

std::size_t Balancer::next_turn(u64 flow, std::size_t ports) {
  const u64 frame = entry_of(flow).count++;
  // Each round starts at a random port. Otherwise two flows that share the entry and alternate
  // would each keep to half of the ports.
  return (Random::mix(flow + frame / ports) % ports + frame) % ports;
}

Time default_flowlet_gap(const FabricLayout& layout) {
  BitRate slowest = kFastestUplink;
  for (const FabricLayout::Link& link : layout.links()) {
    if (!layout.is_host(link.one) && !layout.is_host(link.other))
      slowest = std::min(slowest, link.rate);
  }
  const Time gap = slowest.time_for(1_MiB) + layout.path_skew().value_or(Time{});
  return std::chrono::ceil<std::chrono::microseconds>(gap);
}

}  // namespace qedsim::sim
