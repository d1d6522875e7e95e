#include "sim/fabric/topologies.h"

#include <fmt/core.h>

namespace qedsim::sim {
namespace {

u32 given_or(Param<Count>& param, u32 fallback) {
  if (!param.has_value()) param = fallback;
  return *param;
}

/// Returns the node of the first new switch.
u32 add_switches(FabricLayout& layout, std::string_view tier, u32 count) {
  const u32 first = layout.nodes();
  for (u32 i = 0; i < count; ++i) layout.add_switch(fmt::format("{}{}", tier, i));
  return first;
}

/// The number of tors among which each host's NICs are divided, where those are its segment's own.
u32 rails_of(const FabricParams& params, const FabricLayout& layout) {
  if (!*params.rails) return 1;
  u32 rails = 1;
  for (u32 node = 0; node < layout.hosts(); ++node)
    rails = std::max(rails, layout.nic_at(node).index + 1);
  if (rails == 1) params.rails.refuse("needs hosts with several NICs; give them the key nics");
  return rails;
}

/// Fills in the default switch counts of a leaf-spine or a fat-tree, and checks all the counts.
void resolve_shape(FabricParams& params, u32 hosts, u32 rails) {
  const bool is_fat_tree = *params.topology == Topology::kFatTree;
  const u32 pods = given_or(params.pods, is_fat_tree ? 2 : 1);
  const u32 tors_per_pod =
      given_or(params.tors_per_pod, params.hosts_per_tor.has_value()
                                        ? rails * divide_up(hosts, pods * *params.hosts_per_tor)
                                        : std::max(rails, 2U));
  if (tors_per_pod % rails != 0) {
    params.tors_per_pod.refuse(fmt::format("must be a multiple of the {} rails", rails));
  }
  const u32 aggs_per_pod = given_or(params.aggs_per_pod, 2);
  const u32 cores = given_or(params.cores, is_fat_tree ? aggs_per_pod : 0);
  const u64 tors = u64{pods} * tors_per_pod;
  const u64 places =
      tors / rails *
      given_or(params.hosts_per_tor, static_cast<u32>(divide_up<u64>(hosts, tors / rails)));

  if (!is_fat_tree && pods != 1) params.pods.refuse("a leaf-spine is one pod; use fat-tree");
  if (!is_fat_tree && cores != 0) {
    params.cores.refuse("a leaf-spine has none; its spines are aggs_per_pod");
  }
  if (pods > 1 && cores == 0) params.cores.refuse("the pods need at least one to join them");
  if (places < hosts) {
    params.hosts_per_tor.refuse(
        fmt::format("the {} tors hold {} hosts, and there are {}", tors, places, hosts));
  }
  const u64 switches = tors + u64{pods} * aggs_per_pod + cores;
  const u64 links = tors * aggs_per_pod + u64{pods} * std::max(cores, aggs_per_pod);
  if (switches > kMaxSwitches || links > kMaxLinks) {
    params.topology.refuse(fmt::format("{} switches and {} uplinks; the limits are {} and {}",
                                       switches, links, kMaxSwitches, kMaxLinks));
  }
}

void lay_out_tiers(FabricParams& params, FabricLayout& layout) {
  const u32 rails = rails_of(params, layout);
  resolve_shape(params, layout.machines(), rails);
  const u32 tors = *params.pods * *params.tors_per_pod;
  const u32 aggs_per_pod = *params.aggs_per_pod;
  const u32 cores = *params.cores;
  const u32 first_tor = add_switches(layout, "tor", tors);
  const u32 first_agg = add_switches(layout, "agg", *params.pods * aggs_per_pod);
  const u32 first_core = add_switches(layout, "core", cores);
  const auto join = [&](u32 one, u32 other) {
    layout.add_link(usual_link(params, layout, one, other));
  };

  // Each further NIC goes to the next tor, so that no one switch carries all of a host's links.
  for (u32 node = 0; node < layout.hosts(); ++node) {
    const auto [host, nic] = layout.nic_at(node);
    join(node, first_tor + (host / *params.hosts_per_tor * rails + nic) % tors);
  }
  for (u32 tor = 0; tor < tors; ++tor) {
    const u32 pod = tor / *params.tors_per_pod;
    for (u32 agg = 0; agg < aggs_per_pod; ++agg) {
      join(first_tor + tor, first_agg + pod * aggs_per_pod + agg);
    }
  }
  // Each agg of a pod links to its own range of cores. If there are fewer cores than aggs, each
  // core links to its own range of aggs instead.
  const u32 links_per_pod = cores == 0 ? 0 : std::max(cores, aggs_per_pod);
  for (u32 pod = 0; pod < *params.pods; ++pod) {
    for (u32 i = 0; i < links_per_pod; ++i) {
      join(first_agg + pod * aggs_per_pod + i * aggs_per_pod / links_per_pod,
           first_core + i * cores / links_per_pod);
    }
  }
}

/// Links each NIC to the NIC with the same index on the other host.
void lay_out_direct(const FabricParams& params, FabricLayout& layout) {
  if (layout.machines() != 2) {
    params.topology.refuse(
        fmt::format("'direct' joins two hosts, and there are {}", layout.machines()));
  }
  std::array<std::vector<u32>, 2> ends;
  for (u32 node = 0; node < layout.hosts(); ++node) ends[layout.nic_at(node).host].push_back(node);
  if (ends[0].size() != ends[1].size()) {
    params.topology.refuse("'direct' needs the same number of nics on both hosts");
  }
  for (std::size_t nic = 0; nic < ends[0].size(); ++nic) {
    layout.add_link(usual_link(params, layout, ends[0][nic], ends[1][nic]));
  }
}

}  // namespace

void lay_out_regular(FabricParams& params, FabricLayout& layout) {
  if (*params.topology == Topology::kDirect) {
    lay_out_direct(params, layout);
  } else if (*params.topology == Topology::kStar) {
    const u32 hub = add_switches(layout, "sw", 1);
    for (u32 host = 0; host < layout.hosts(); ++host) {
      layout.add_link(usual_link(params, layout, host, hub));
    }
  } else {
    lay_out_tiers(params, layout);
  }
}

FabricLayout::Link usual_link(const FabricParams& params, const FabricLayout& layout, u32 one,
                              u32 other) {
  FabricLayout::Link link{one, other, *params.link.rate, *params.link.delay};
  link.rate = std::min({link.rate, layout.port_rate(one), layout.port_rate(other)});
  if (layout.is_host(one) || layout.is_host(other)) return link;
  if (params.uplink.rate.has_value()) link.rate = *params.uplink.rate;
  if (params.uplink.delay.has_value()) link.delay = *params.uplink.delay;
  return link;
}

std::string nic_for(BitRate rate) {
  return fmt::format("{} needs nic.model: {}", format_rate(rate),
                     rate <= 200_gbps   ? "200g"
                     : rate <= 400_gbps ? "400g"
                                        : "400g with nic.data_path: 256");
}

void add_checked_link(FabricLayout& layout, const FabricLayout::Link& link,
                      const std::string& origin) {
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds) throw InputError(origin, cause);
  };
  require(link.one != link.other, "the link joins a node to itself");
  require(layout.links().size() < kMaxLinks, fmt::format("the limit is {} links", kMaxLinks));
  require(layout.nodes() - layout.hosts() <= kMaxSwitches,
          fmt::format("the limit is {} switches", kMaxSwitches));
  require(link.delay >= kShortestDelay && link.delay <= kLongestDelay,
          fmt::format("a link's delay is {} to {}", format_time(kShortestDelay),
                      format_time(kLongestDelay)));
  for (const u32 node : {link.one, link.other}) {
    const BitRate fastest = layout.port_rate(node);
    const bool needs_faster_nic = link.rate > fastest && link.rate <= kFastestPort;
    require(link.rate >= kSlowestLink && link.rate <= fastest,
            fmt::format("a {}'s port runs at {} to {}{}", layout.is_host(node) ? "NIC" : "switch",
                        format_rate(kSlowestLink), format_rate(fastest),
                        needs_faster_nic ? "; " + nic_for(link.rate) : ""));
    require(!layout.is_host(node) || layout.links_at(node).empty(),
            fmt::format("this is a second link for host '{}', whose NIC has one port; with the key "
                        "nics, a link may name HOST.nicN",
                        layout.name(node)));
  }
  layout.add_link(link);
}

void require_connected(const FabricLayout& layout, const std::string& origin) {
  for (u32 host = 0; host < layout.hosts(); ++host) {
    if (layout.links_at(host).empty()) {
      throw InputError(origin, fmt::format("host '{}' has no link", layout.name(host)));
    }
  }
  for (u32 host = 0; host < layout.machines(); ++host) {
    if (layout.route(0, host)) continue;
    throw InputError(origin, fmt::format("there is no path from '{}' to '{}'", layout.name(0),
                                         layout.name(host)));
  }
}

}  // namespace qedsim::sim
