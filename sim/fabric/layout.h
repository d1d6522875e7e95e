#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hal/base/units.h"

namespace qedsim::sim {

/// The graph of a fabric: its nodes, and the links between them. The first nodes are the scenario's
/// hosts (their nic0), in the scenario's order. Each further NIC is a host node of its own, and
/// these nodes come next. The switches come last. Every host node has one link.
class FabricLayout {
 public:
  struct Link {
    u32 one;
    u32 other;
    BitRate rate;
    Time delay;
    double loss = 0;  ///< The probability that the link loses a frame.

    [[nodiscard]] u32 across_from(u32 node) const { return node == one ? other : one; }
  };

  /// The bytes that a flow puts on a cable, with headers and framing.
  struct Packets {
    /// Appends `later` packets.
    Packets& operator+=(const Packets& later) {
      *this = {total + later.total, total != 0 ? first : later.first, later.last};
      return *this;
    }

    u64 total = 0;
    u32 first = 0;
    u32 last = 0;
  };

  /// A path with the fewest links. Of several, it is the fastest, and then the shortest.
  struct Route {
    /// The path that goes on with `rest`.
    [[nodiscard]] Route followed_by(const Route& rest) const;
    /// The completion time of a flow that has the path to itself, if hosts and NICs took no time.
    [[nodiscard]] Time ideal_time(const Packets& packets) const;

    BitRate bottleneck;
    Time delay;
    /// The time to send a KiB once on each link before the last of the slowest, and on each after
    /// it.
    Time before_bottleneck{};
    Time after_bottleneck{};

    auto operator<=>(const Route&) const = default;
  };

  struct Nic {
    u32 host;
    u32 index;

    auto operator<=>(const Nic&) const = default;
  };

  FabricLayout() = default;
  /// `further_nics` must be sorted.
  explicit FabricLayout(std::vector<std::string> hosts, std::vector<Nic> further_nics = {});

  /// Returns the new switch's node.
  u32 add_switch(std::string name);
  void add_link(const Link& link);
  void rename(u32 node, std::string name) { names_[node] = std::move(name); }
  /// Sets the fastest link that each of the scenario's hosts takes. By default it is a qed's.
  void limit_ports(std::vector<BitRate> rates) { port_rates_ = std::move(rates); }
  /// Gives the hosts the numbers that they have in a topology file.
  void number_hosts(std::map<u64, u32> host_by_number) { numbered_ = std::move(host_by_number); }

  /// The number of host nodes, which is one for each NIC.
  [[nodiscard]] u32 hosts() const { return hosts_; }
  /// The number of hosts in the scenario.
  [[nodiscard]] u32 machines() const { return hosts_ - static_cast<u32>(further_nics_.size()); }
  [[nodiscard]] Nic nic_at(u32 node) const {
    return node < machines() ? Nic{node, 0} : further_nics_[node - machines()];
  }
  [[nodiscard]] u32 node_of(Nic nic) const;
  [[nodiscard]] u32 nodes() const { return static_cast<u32>(names_.size()); }
  [[nodiscard]] bool is_host(u32 node) const { return node < hosts_; }
  [[nodiscard]] const std::string& name(u32 node) const { return names_[node]; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  /// Indexes into `links`, in the order of the node's ports.
  [[nodiscard]] const std::vector<u32>& links_at(u32 node) const { return links_at_[node]; }
  [[nodiscard]] const Link& link_of(u32 host) const { return links_[links_at_[host].front()]; }

  /// The delay of the shortest cable. No node can affect another any sooner.
  [[nodiscard]] Time shortest_delay() const;
  /// The fastest link that a node takes.
  [[nodiscard]] BitRate port_rate(u32 node) const;

  /// The keys are `HOST.nicN` for every NIC, and also `HOST` for nic0.
  [[nodiscard]] std::map<std::string, u32, std::less<>> host_nodes_by_name() const;
  /// Finds a host by its number in the topology file or, without a file, by its position from 0.
  [[nodiscard]] std::optional<u32> host_numbered(u64 number) const;
  /// Empty if there is no path between the two hosts.
  [[nodiscard]] std::optional<Route> route(u32 from, u32 to) const;
  /// The greatest difference in delay among the paths with the fewest links between two hosts.
  /// Empty if no two hosts have more than one such path.
  [[nodiscard]] std::optional<Time> path_skew() const;

 private:
  /// The routes from one switch to all switches. Most are alike, so each is stored only once.
  struct RouteTable {
    std::vector<std::optional<Route>> distinct;
    std::vector<u32> by_switch;  ///< Indexes into `distinct`.
  };

  [[nodiscard]] RouteTable routes_from(u32 node) const;
  [[nodiscard]] std::optional<Time> path_skew_from(u32 node) const;

  u32 hosts_ = 0;
  std::vector<std::string> names_;
  std::vector<Nic> further_nics_;
  std::vector<BitRate> port_rates_;
  std::vector<Link> links_;
  std::vector<std::vector<u32>> links_at_;
  std::map<u64, u32> numbered_;
  /// A cache of `routes_from`, for the switches that sources are attached to.
  mutable std::map<u32, RouteTable> known_routes_;
};

}  // namespace qedsim::sim
