#include "sim/fabric/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "hal/base/ring.h"
#include "sim/fabric/params.h"

namespace qedsim::sim {

FabricLayout::FabricLayout(std::vector<std::string> hosts, std::vector<Nic> further_nics)
    : hosts_(static_cast<u32>(hosts.size() + further_nics.size())),
      names_(std::move(hosts)),
      further_nics_(std::move(further_nics)),
      links_at_(hosts_) {
  for (const Nic nic : further_nics_)
    names_.push_back(fmt::format("{}.nic{}", names_[nic.host], nic.index));
}

u32 FabricLayout::add_switch(std::string name) {
  names_.push_back(std::move(name));
  links_at_.emplace_back();
  return nodes() - 1;
}

void FabricLayout::add_link(const Link& link) {
  for (const u32 node : {link.one, link.other}) {
    links_at_[node].push_back(static_cast<u32>(links_.size()));
  }
  links_.push_back(link);
}

BitRate FabricLayout::port_rate(u32 node) const {
  if (!is_host(node)) return kFastestUplink;
  return port_rates_.empty() ? kQedPort : port_rates_[nic_at(node).host];
}

u32 FabricLayout::node_of(Nic nic) const {
  if (nic.index == 0) return nic.host;
  return machines() +
         static_cast<u32>(std::ranges::lower_bound(further_nics_, nic) - further_nics_.begin());
}

std::map<std::string, u32, std::less<>> FabricLayout::host_nodes_by_name() const {
  std::map<std::string, u32, std::less<>> nodes;
  for (u32 node = 0; node < hosts_; ++node) nodes[names_[node]] = node;
  for (u32 node = 0; node < machines(); ++node) nodes[names_[node] + ".nic0"] = node;
  return nodes;
}

std::optional<u32> FabricLayout::host_numbered(u64 number) const {
  if (numbered_.empty()) return number < machines() ? std::optional<u32>(number) : std::nullopt;
  const auto found = numbered_.find(number);
  return found != numbered_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<FabricLayout::Route> FabricLayout::route(u32 from, u32 to) const {
  const Link& first = link_of(from);
  if (from == to) return Route{port_rate(from), {}};
  const auto [known, is_new] = known_routes_.try_emplace(first.across_from(from));
  if (is_new) known->second = routes_from(known->first);
  const std::optional<Route>& rest = known->second[to];
  if (!rest) return std::nullopt;
  return Route{std::min(first.rate, rest->bottleneck), first.delay + rest->delay};
}

std::vector<std::optional<FabricLayout::Route>> FabricLayout::routes_from(u32 node) const {
  std::vector<std::optional<Route>> routes(nodes());
  routes[node] = Route{{~u64{0}}, {}};
  Ring<u32> pending;
  for (pending.push(node); !pending.empty();) {
    const u32 near = pending.pop();
    for (const u32 index : links_at_[near]) {
      const Link& link = links_[index];
      const u32 far = link.across_from(near);
      if (routes[far]) continue;
      routes[far] = {std::min(routes[near]->bottleneck, link.rate),
                     routes[near]->delay + link.delay};
      pending.push(far);
    }
  }
  return routes;
}

std::optional<Time> FabricLayout::path_skew() const {
  std::set<u32> edges;
  for (u32 host = 0; host < hosts_; ++host) edges.insert(link_of(host).across_from(host));
  std::optional<Time> skew;
  for (const u32 edge : edges) skew = std::max(skew, path_skew_from(edge));
  return skew;
}

std::optional<Time> FabricLayout::path_skew_from(u32 node) const {
  struct Paths {
    u32 links = ~0U;
    Time shortest = kForever;
    Time longest{};
    bool are_several = false;
  };
  std::vector<Paths> paths(nodes());
  paths[node] = {0, {}};
  std::optional<Time> skew;
  Ring<u32> pending;
  for (pending.push(node); !pending.empty();) {
    const u32 near = pending.pop();
    const Paths& before = paths[near];
    if (is_host(near) && before.are_several)
      skew = std::max(skew.value_or(Time{}), before.longest - before.shortest);
    for (const u32 index : links_at_[near]) {
      const Link& link = links_[index];
      Paths& after = paths[link.across_from(near)];
      if (after.links <= before.links) continue;
      const bool is_known = after.links == before.links + 1;
      if (!is_known) pending.push(link.across_from(near));
      after = {before.links + 1, std::min(after.shortest, before.shortest + link.delay),
               std::max(after.longest, before.longest + link.delay),
               is_known || before.are_several};
    }
  }
  return skew;
}

}  // namespace qedsim::sim
