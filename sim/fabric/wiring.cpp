#include "sim/fabric/wiring.h"

#include <fmt/core.h>

#include "sim/fabric/topologies.h"

namespace qedsim::sim {
namespace {

/// A switch with hosts is a tor, a neighbour of a tor is an agg, and the rest are cores.
void name_by_tier(FabricLayout& layout) {
  if (layout.nodes() == layout.hosts() + 1) return layout.rename(layout.hosts(), "sw0");
  constexpr std::array<std::string_view, 3> kTiers{"tor", "agg", "core"};
  std::vector<u8> depth(layout.nodes(), kTiers.size());
  std::fill_n(depth.begin(), layout.hosts(), 0);
  for (u8 below = 0; below < 2; ++below) {
    for (const FabricLayout::Link& link : layout.links()) {
      for (const u32 node : {link.one, link.other}) {
        if (depth[link.across_from(node)] == below)
          depth[node] = std::min<u8>(depth[node], below + 1);
      }
    }
  }
  std::array<u32, kTiers.size()> counts{};
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    const u32 tier = depth[node] - 1U;
    layout.rename(node, fmt::format("{}{}", kTiers[tier], counts[tier]++));
  }
}

}  // namespace

std::map<u64, u32> Wiring::assign_hosts(u32 hosts) const {
  const u64 ends = nodes - switches.size() - nv_switches.size();
  const bool has_servers = per_server > 1 && ends % per_server == 0;
  if (ends != hosts && (!has_servers || ends / per_server != hosts)) {
    throw InputError(
        origin,
        has_servers
            ? fmt::format("the file has {} GPUs in {} servers, and the scenario has {} hosts; "
                          "give it one for each GPU, or one for each server",
                          ends, ends / per_server, hosts)
            : fmt::format("the file has {} hosts, and the scenario has {}", ends, hosts));
  }
  std::map<u64, u32> host_of;
  for (u64 number = 0; number < nodes; ++number) {
    if (switches.contains(number) || nv_switches.contains(number)) continue;
    host_of.emplace(number, host_of.size() / (ends / hosts));
  }
  return host_of;
}

std::vector<u32> Wiring::nics_of(u32 hosts) const {
  const std::map<u64, u32> host_of = assign_hosts(hosts);
  std::vector<u32> nics(hosts);
  std::set<u64> linked;
  for (const Link& link : links) {
    for (const u64 number : {link.one, link.other}) {
      if (!host_of.contains(number)) continue;
      ++nics[host_of.at(number)];
      linked.insert(number);
    }
  }
  for (const auto& [number, host] : host_of) {
    if (linked.contains(number)) continue;
    throw InputError(origin,
                     fmt::format("node {} is a host, and has no link to the fabric", number));
  }
  return nics;
}

void Wiring::lay_out(FabricLayout& layout) const {
  std::map<u64, u32> links_at;
  for (const Link& link : links) {
    for (const u64 number : {link.one, link.other}) ++links_at[number];
  }
  // A host's NICs are in the order of its end nodes, and then of each one's links.
  std::map<u64, FabricLayout::Nic> next_nic;
  std::map<u64, u32> first_nics;
  std::vector<u32> taken(layout.machines());
  for (const auto& [number, host] : assign_hosts(layout.machines())) {
    next_nic[number] = {host, std::exchange(taken[host], taken[host] + links_at[number])};
    first_nics[number] = layout.node_of(next_nic[number]);
  }
  layout.number_hosts(std::move(first_nics));
  std::map<u64, u32> switch_nodes;
  for (const u64 number : switches) switch_nodes[number] = layout.add_switch({});

  const auto take_port = [&](u64 number) {
    if (switches.contains(number)) return switch_nodes.at(number);
    FabricLayout::Nic& nic = next_nic.at(number);
    return layout.node_of({nic.host, nic.index++});
  };
  for (const Link& link : links) {
    add_checked_link(layout,
                     {take_port(link.one), take_port(link.other), link.rate, link.delay, link.loss},
                     link.origin);
  }
  require_connected(layout, origin);
  name_by_tier(layout);
}

}  // namespace qedsim::sim
