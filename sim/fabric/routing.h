#pragma once

#include <set>
#include <unordered_map>

#include "hal/wire/net/address.h"
#include "sim/fabric/layout.h"

namespace qedsim::sim {

/// The routing state that all switches share: where each MAC address is attached, and which links
/// are up.
class Routing {
 public:
  /// `addresses` has the MAC address of each host node.
  Routing(const FabricLayout& layout, std::span<const wire::MacAddress> addresses,
          Time reroute_after);

  /// Records that the link goes up or down at `time`, which must not be before SystemC's time.
  void report(u32 link, bool up, Time time);

 private:
  friend class ForwardingTable;

  struct Change {
    Time time;
    u32 link;
    bool up;
  };

  /// The switch and port to which a host is connected.
  struct Attachment {
    u32 node;
    u32 port;
  };

  /// A link from one switch to another. Switches are numbered from 0 here.
  struct Trunk {
    u32 link;
    u32 port;
    u32 far_switch;
  };

  const FabricLayout& layout_;
  std::vector<std::vector<Trunk>> trunks_;  ///< By switch, in the order of its ports.
  std::unordered_map<u64, Attachment> hosts_;
  /// At least the longest link delay. No switch runs further ahead than that, so none has yet
  /// passed the time at which a new change takes effect.
  Time reroute_after_;
  std::vector<Change> changes_;  ///< In order of time.
};

/// One switch's ECMP table: for each host, the ports that lie on a path with the fewest links.
class ForwardingTable {
 public:
  ForwardingTable(const Routing& routing, u32 node);

  /// Returns no ports if the address is unknown or unreachable. `now` must never decrease.
  std::span<const u32> ports_to(const wire::MacAddress& destination, Time now);

 private:
  void compute();

  const Routing& routing_;
  u32 node_;
  std::size_t changes_seen_ = 0;
  std::set<u32> links_down_;
  /// The distinct ECMP groups, each a set of ports. They are few, and so stay in the CPU's cache.
  std::vector<std::vector<u32>> groups_;
  std::vector<u32> group_by_switch_;  ///< Indexes into `groups_`. Empty until it is needed.
};

}  // namespace qedsim::sim
