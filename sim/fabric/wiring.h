#pragma once

#include <set>
#include <span>

#include "sim/fabric/layout.h"

namespace qedsim::sim {

/// What a topology file describes, in the file's own numbers. A node that is not a switch is an end
/// node. Each link of an end node becomes a NIC.
struct Wiring {
  struct Link {
    u64 one;
    u64 other;
    BitRate rate;
    Time delay;
    double loss;
    std::string origin;
  };

  /// How many NICs the file gives each of the scenario's `hosts`. Throws an InputError unless there
  /// is a host for each end node, or one for each server.
  [[nodiscard]] std::vector<u32> nics_of(u32 hosts) const;
  /// Adds the switches and the links to a layout whose hosts have those NICs.
  void lay_out(FabricLayout& layout) const;

  std::string origin;
  u64 nodes = 0;
  std::set<u64> switches;
  /// Nodes that are inside a server. They are neither switches nor end nodes, and have no links
  /// here.
  std::set<u64> nv_switches;
  /// The consecutive end nodes that are GPUs of one server.
  u64 per_server = 1;
  std::vector<Link> links;
  /// What the file has that the fabric does not.
  std::vector<std::string> warnings;

 private:
  /// The host of each end node.
  [[nodiscard]] std::map<u64, u32> assign_hosts(u32 hosts) const;
};

}  // namespace qedsim::sim
