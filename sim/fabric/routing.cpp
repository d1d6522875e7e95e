#include "sim/fabric/routing.h"

#include <algorithm>

#include "hal/base/ring.h"

namespace qedsim::sim {
namespace {

u64 key_of(const wire::MacAddress& address) {
  u64 key = 0;
  for (const u8 byte : address) key = key << 8 | byte;
  return key;
}

void unite(std::vector<u32>& sorted, const std::vector<u32>& more) {
  if (std::ranges::includes(sorted, more)) return;
  std::vector<u32> both;
  std::ranges::set_union(sorted, more, std::back_inserter(both));
  sorted = std::move(both);
}

}  // namespace

Routing::Routing(const FabricLayout& layout, std::span<const wire::MacAddress> addresses,
                 Time reroute_after)
    : layout_(layout), reroute_after_(reroute_after) {
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    for (u32 port = 0; port < layout.links_at(node).size(); ++port) {
      const u32 neighbour = layout.links()[layout.links_at(node)[port]].across_from(node);
      if (layout.is_host(neighbour)) hosts_[key_of(addresses[neighbour])] = {node, port};
    }
  }
  for (const FabricLayout::Link& link : layout.links()) {
    reroute_after_ = std::max(reroute_after_, link.delay);
  }
}

void Routing::report(u32 link, bool up, Time time) {
  const Change change{time + reroute_after_, link, up};
  // Ranks report in any order. At one instant, a link goes down before it comes up.
  const auto order = [](const Change& one) { return std::pair(one.time, one.up); };
  changes_.insert(std::ranges::upper_bound(changes_, order(change), {}, order), change);
}

ForwardingTable::ForwardingTable(const Routing& routing, u32 node)
    : routing_(routing), node_(node), link_down_(routing.layout_.links().size()) {}

std::span<const u32> ForwardingTable::ports_to(const wire::MacAddress& destination, Time now) {
  const auto known = routing_.hosts_.find(key_of(destination));
  if (known == routing_.hosts_.end()) return {};
  const Routing::Attachment& attachment = known->second;
  if (attachment.node == node_) return {&attachment.port, 1};

  const auto& changes = routing_.changes_;
  for (; changes_seen_ < changes.size() && changes[changes_seen_].time <= now; ++changes_seen_) {
    link_down_[changes[changes_seen_].link] = !changes[changes_seen_].up;
    group_by_switch_.clear();
  }
  if (group_by_switch_.empty()) compute();
  return groups_[group_by_switch_[attachment.node - routing_.layout_.hosts()]];
}

/// A breadth-first search. The ports that lead to a switch are the union of the ports that lead to
/// its neighbours that are one hop nearer.
void ForwardingTable::compute() {
  constexpr u32 kUnreached = ~0U;
  const FabricLayout& layout = routing_.layout_;
  const u32 first = layout.hosts();
  std::vector<std::vector<u32>> ports(layout.nodes() - first);
  std::vector<u32> distance(layout.nodes(), kUnreached);
  distance[node_] = 0;

  Ring<u32> pending;
  for (pending.push(node_); !pending.empty();) {
    const u32 near = pending.pop();
    for (u32 port = 0; port < layout.links_at(near).size(); ++port) {
      const u32 link = layout.links_at(near)[port];
      const u32 far = layout.links()[link].across_from(near);
      if (layout.is_host(far) || link_down_[link] || distance[far] <= distance[near]) continue;
      if (std::exchange(distance[far], distance[near] + 1) == kUnreached) pending.push(far);
      if (near == node_) {
        ports[far - first].push_back(port);
      } else {
        unite(ports[far - first], ports[near - first]);
      }
    }
  }

  groups_.clear();
  for (const std::vector<u32>& group : ports) {
    const auto known = std::ranges::find(groups_, group);
    group_by_switch_.push_back(static_cast<u32>(known - groups_.begin()));
    if (known == groups_.end()) groups_.push_back(group);
  }
}

}  // namespace qedsim::sim
