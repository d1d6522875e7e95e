#include "sim/fabric/routing.h"

#include <algorithm>
#include <map>

#include "hal/base/ring.h"

namespace qedsim::sim {
namespace {

u64 key_of(const wire::MacAddress& address) {
  u64 key = 0;
  for (const u8 byte : address) key = key << 8 | byte;
  return key;
}

}  // namespace

Routing::Routing(const FabricLayout& layout, std::span<const wire::MacAddress> addresses,
                 Time reroute_after)
    : layout_(layout), trunks_(layout.nodes() - layout.hosts()), reroute_after_(reroute_after) {
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    for (u32 port = 0; port < layout.links_at(node).size(); ++port) {
      const u32 link = layout.links_at(node)[port];
      const u32 neighbour = layout.links()[link].across_from(node);
      if (layout.is_host(neighbour)) {
        hosts_[key_of(addresses[neighbour])] = {node, port};
      } else {
        trunks_[node - layout.hosts()].push_back({link, port, neighbour - layout.hosts()});
      }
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
    : routing_(routing), node_(node) {}

std::span<const u32> ForwardingTable::ports_to(const wire::MacAddress& destination, Time now) {
  const auto known = routing_.hosts_.find(key_of(destination));
  if (known == routing_.hosts_.end()) return {};
  const Routing::Attachment& attachment = known->second;
  if (attachment.node == node_) return {&attachment.port, 1};

  const auto& changes = routing_.changes_;
  for (; changes_seen_ < changes.size() && changes[changes_seen_].time <= now; ++changes_seen_) {
    if (const Routing::Change& change = changes[changes_seen_]; change.up) {
      links_down_.erase(change.link);
    } else {
      links_down_.insert(change.link);
    }
    group_by_switch_.clear();
  }
  if (group_by_switch_.empty()) compute();
  return groups_[group_by_switch_[attachment.node - routing_.layout_.hosts()]];
}

/// A breadth-first search. The trunks of this switch that lead to another are the union of those
/// that lead to its neighbours that are one hop nearer. Each such set is a row of bits.
void ForwardingTable::compute() {
  constexpr u32 kUnreached = ~0U;
  constexpr u32 kBits = 64;
  const auto& trunks = routing_.trunks_;
  const u32 self = node_ - routing_.layout_.hosts();
  std::vector<bool> is_down(routing_.layout_.links().size());
  for (const u32 link : links_down_) is_down[link] = true;

  const std::size_t words = divide_up(trunks[self].size(), kBits);
  std::vector<u64> rows(trunks.size() * words);
  const auto row_of = [&](u32 to) { return std::span(rows).subspan(to * words, words); };
  std::vector<u32> distance(trunks.size(), kUnreached);
  distance[self] = 0;

  Ring<u32> pending;
  for (pending.push(self); !pending.empty();) {
    const u32 near = pending.pop();
    for (u32 index = 0; index < trunks[near].size(); ++index) {
      const auto [link, port, far] = trunks[near][index];
      if (distance[far] <= distance[near] || is_down[link]) continue;
      if (std::exchange(distance[far], distance[near] + 1) == kUnreached) pending.push(far);
      if (near == self) {
        row_of(far)[index / kBits] |= u64{1} << index % kBits;
      } else {
        std::ranges::transform(row_of(far), row_of(near), row_of(far).begin(), std::bit_or());
      }
    }
  }

  groups_.clear();
  group_by_switch_.reserve(trunks.size());
  const auto precedes = [](std::span<u64> one, std::span<u64> other) {
    return std::ranges::lexicographical_compare(one, other);
  };
  std::map<std::span<u64>, u32, decltype(precedes)> group_by_row;
  for (u32 to = 0; to < trunks.size(); ++to) {
    const auto [known, is_new] = group_by_row.try_emplace(row_of(to), groups_.size());
    group_by_switch_.push_back(known->second);
    if (!is_new) continue;
    std::vector<u32>& ports = groups_.emplace_back();
    for (u32 index = 0; index < trunks[self].size(); ++index) {
      if ((row_of(to)[index / kBits] >> index % kBits & 1) != 0)
        ports.push_back(trunks[self][index].port);
    }
  }
}

}  // namespace qedsim::sim
