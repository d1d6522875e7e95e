#include "sim/app/run/placement.h"

#include <numeric>

#include "sim/fabric/partition.h"

namespace qedsim::sim {
namespace {

/// The weight of a NIC that a workload uses. An idle one takes only memory, and weighs 1.
constexpr u64 kBusyWeight = 8;

/// Returns why all hosts must stay together, if they must.
std::optional<std::string> reason_for_one_rank(const Scenario& scenario) {
  for (const HostSpec& host : scenario.hosts) {
    if (!host.is_peer()) continue;
    return fmt::format("'{}' is {}, whose checker watches every host", host.name,
                       host.kind_of_peer());
  }
  for (const auto& workload : scenario.workloads) {
    if (workload->halves().size() != 0 || workload->nodes_used()) continue;
    return fmt::format("the {} workload '{}' may use any host", *workload->kind, *workload->name);
  }
  return std::nullopt;
}

/// Sets of hosts that must stay together. A set is known by its first host.
class Ties {
 public:
  explicit Ties(u32 hosts) : first_(hosts) { std::iota(first_.begin(), first_.end(), 0U); }

  [[nodiscard]] u32 set_of(u32 host) const {
    while (first_[host] != host) host = first_[host];
    return host;
  }
  /// Returns false if they were all in one set already.
  bool tie(std::span<const u32> hosts) {
    bool has_tied = false;
    for (const u32 host : hosts) {
      const auto [lower, higher] = std::minmax({set_of(hosts.front()), set_of(host)});
      first_[higher] = lower;
      has_tied = has_tied || lower != higher;
    }
    return has_tied;
  }

 private:
  std::vector<u32> first_;
};

std::vector<HostGroup> host_groups(const Scenario& scenario, std::vector<std::string>& notices) {
  const FabricLayout& layout = scenario.layout;
  Ties ties(layout.machines());
  std::vector<u32> with_users_drivers;
  for (u32 host = 0; host < layout.machines(); ++host) {
    const HostSpec& spec = scenario.hosts[host];
    if (spec.has_own_driver && !spec.runs_linux) with_users_drivers.push_back(host);
  }
  if (ties.tie(with_users_drivers)) {
    notices.emplace_back(
        "the hosts of driver workloads stay together on one rank, since they share what they "
        "publish");
  }
  std::vector<u64> weights(layout.hosts(), 1);
  for (const auto& workload : scenario.workloads) {
    for (u32 half = 0; half < workload->halves().size(); ++half) {
      weights[workload->halves()[half].host] = kBusyWeight;
    }
    std::vector<u32> hosts;
    for (const u32 node : workload->nodes_used().value_or(std::vector<u32>())) {
      weights[node] = kBusyWeight;
      hosts.push_back(layout.nic_at(node).host);
    }
    if (!ties.tie(hosts)) continue;
    notices.push_back(fmt::format("the hosts of the {} workload '{}' stay together on one rank",
                                  *workload->kind, *workload->name));
  }
  std::map<u32, HostGroup> by_set;
  for (u32 node = 0; node < layout.hosts(); ++node) {
    HostGroup& group = by_set[ties.set_of(layout.nic_at(node).host)];
    group.nodes.push_back(node);
    group.weight += weights[node];
  }
  std::vector<HostGroup> groups;
  for (auto& [first, group] : by_set) groups.push_back(std::move(group));
  return groups;
}

}  // namespace

Placement::Placement(const Scenario& scenario, u32 ranks) {
  if (ranks == 1) return;
  if (const auto reason = reason_for_one_rank(scenario)) {
    notices.push_back(*reason + ", so all hosts stay together and the run has one rank");
    return;
  }
  rank_of_node = partition(scenario.layout, host_groups(scenario, notices), ranks);
  const std::size_t busy = std::set(rank_of_node.begin(), rank_of_node.end()).size();
  if (busy == ranks) return;
  notices.push_back(fmt::format(
      "there are hosts or switches for only {} of the {} ranks; the others are idle", busy, ranks));
}

}  // namespace qedsim::sim
