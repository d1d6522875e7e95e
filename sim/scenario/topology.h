// Builds the fabric's layout from the keys under `fabric`.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// Takes a list such as `fabric.links` out of the tree, since `bind` cannot read it.
std::optional<Node> take_fabric_list(Node& root, std::string_view key);

/// Lays out the fabric for the plan's `hosts`, and fills in the topology keys that were left out.
/// A topology file may give the hosts further NICs.
FabricLayout plan_topology(FabricParams& params, const std::optional<Node>& links,
                           std::span<HostSpec> hosts, Plan& plan);

/// Marks the keys of load balancing that can have no effect.
void report_balancing(const Scenario& scenario, Usage& usage);

/// Says which transports will be slow because the switches reorder their packets.
std::vector<std::string> reordering_warnings(const Scenario& scenario, const Usage& usage);

}  // namespace qedsim::sim
