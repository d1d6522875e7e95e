#pragma once

#include <unordered_map>

#include "hal/wire/net/address.h"
#include "sim/fabric/layout.h"

namespace qedsim::sim {

/// What the routing protocol tells all switches: where each address is, and which links work.
class Routing {
 public:
  /// `addresses` are the hosts'.
  Routing(const FabricLayout& layout, std::span<const wire::MacAddress> addresses,
          Time reroute_after);

  /// The link's carrier comes or goes at `time`, which is not before SystemC's.
  void report(u32 link, bool up, Time time);

 private:
  friend class ForwardingTable;

  struct Change {
    Time time;
    u32 link;
    bool up;
  };

  /// Where a host is plugged in.
  struct Socket {
    u32 node;
    u32 port;
  };

  const FabricLayout& layout_;
  std::unordered_map<u64, Socket> hosts_;
  /// No switch has run further ahead than this, so none has yet passed a new change's time.
  Time reroute_after_;
  std::vector<Change> changes_;  ///< In order of time.
};

/// One switch's ports towards each host, along all paths with the fewest links.
class ForwardingTable {
 public:
  ForwardingTable(const Routing& routing, u32 node);

  /// Empty if the address is unknown or out of reach. `now` never goes back.
  std::span<const u32> ports_to(const wire::MacAddress& destination, Time now);

 private:
  void compute();

  const Routing& routing_;
  u32 node_;
  std::size_t changes_seen_ = 0;
  std::vector<bool> link_down_;
  /// The distinct sets of ports. They are few, and so stay in the cache.
  std::vector<std::vector<u32>> groups_;
  std::vector<u32> group_by_switch_;  ///< Empty until it is needed.
};

}  // namespace qedsim::sim
