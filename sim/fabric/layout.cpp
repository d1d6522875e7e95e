#include "sim/fabric/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "hal/base/ring.h"
#include "sim/fabric/params.h"

namespace qedsim::sim {
namespace {

/// The route from a node to itself.
constexpr FabricLayout::Route kNoLinks{{u64{1} << 62}, {}};

}  // namespace

FabricLayout::Route FabricLayout::Route::followed_by(const Route& rest) const {
  const auto whole = [](const Route& route) {
    return route.before_bottleneck + route.bottleneck.time_for(1_KiB) + route.after_bottleneck;
  };
  if (rest.bottleneck <= bottleneck) {
    return {rest.bottleneck, delay + rest.delay, whole(*this) + rest.before_bottleneck,
            rest.after_bottleneck};
  }
  return {bottleneck, delay + rest.delay, before_bottleneck, after_bottleneck + whole(rest)};
}

/// Switches store and forward. So the first packet crosses the links before the bottleneck, then
/// all packets cross that, the last crosses the other links, and the shortest frame comes back.
Time FabricLayout::Route::ideal_time(const Packets& packets) const {
  constexpr u32 kShortestFrame = 84;
  const auto scaled = [](Time per_kib, u32 bytes) { return per_kib * bytes / i64{1_KiB}; };
  // A short last packet catches up with the full one before it.
  const Time last_hops =
      std::max(scaled(after_bottleneck, packets.last),
               scaled(after_bottleneck, packets.first) - bottleneck.time_for(packets.last));
  return 2 * delay + scaled(before_bottleneck, packets.first) +
         bottleneck.time_for(packets.total + kShortestFrame) + last_hops +
         scaled(before_bottleneck + after_bottleneck, kShortestFrame);
}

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

Time FabricLayout::shortest_delay() const {
  return std::ranges::min(links_, {}, &Link::delay).delay;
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
  const Link& last = link_of(to);
  if (&first == &last) return Route{first.rate, first.delay}.followed_by(kNoLinks);
  const u32 entry = first.across_from(from);
  const u32 exit = last.across_from(to);
  if (is_host(entry) || is_host(exit)) return std::nullopt;
  const auto [known, is_new] = known_routes_.try_emplace(entry);
  if (is_new) known->second = routes_from(entry);
  const RouteTable& table = known->second;
  const std::optional<Route>& middle = table.distinct[table.by_switch[exit - hosts_]];
  if (!middle) return std::nullopt;
  return Route{first.rate, first.delay}.followed_by(middle->followed_by({last.rate, last.delay}));
}

FabricLayout::RouteTable FabricLayout::routes_from(u32 node) const {
  std::vector<std::optional<Route>> routes(nodes() - hosts_);
  std::vector<u32> hops(routes.size());
  routes[node - hosts_] = kNoLinks;
  Ring<u32> pending;
  for (pending.push(node); !pending.empty();) {
    const u32 near = pending.pop();
    const Route& so_far = *routes[near - hosts_];
    for (const u32 index : links_at_[near]) {
      const Link& link = links_[index];
      const u32 far = link.across_from(near);
      if (is_host(far)) continue;
      std::optional<Route>& best = routes[far - hosts_];
      if (best && hops[far - hosts_] <= hops[near - hosts_]) continue;
      if (!best) pending.push(far);
      hops[far - hosts_] = hops[near - hosts_] + 1;
      const std::pair merit(std::min(so_far.bottleneck, link.rate), -(so_far.delay + link.delay));
      if (!best || merit > std::pair(best->bottleneck, -best->delay))
        best = so_far.followed_by({link.rate, link.delay});
    }
  }

  RouteTable table;
  table.by_switch.reserve(routes.size());
  std::map<std::optional<Route>, u32> numbers;
  for (const std::optional<Route>& route : routes) {
    const auto [known, is_new] = numbers.try_emplace(route, table.distinct.size());
    if (is_new) table.distinct.push_back(route);
    table.by_switch.push_back(known->second);
  }
  return table;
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
