#pragma once

#include <filesystem>

#include "sim/host/params.h"
#include "sim/scenario/node.h"

namespace qedsim::sim {

struct HostList {
  std::vector<HostSpec> hosts;
  /// Those of all hosts, for the defaults that depend on the fabric.
  std::vector<std::shared_ptr<HostParams>> params;
  /// The `hosts` list with defaults and addresses filled in.
  Node resolved;
};

/// Expands the groups in `hosts`, and gives each host its addresses. `nic` is the scenario's
/// top-level `nic`, or null. A host's `nic` overrides it, and a group member's overrides both.
/// Socket paths are relative to `folder`.
HostList read_hosts(const Node& hosts, const Node* nic, const std::filesystem::path& folder);

/// Gives each host the number of NICs that the topology file, which `file` names, has links for.
void give_nics(std::span<HostSpec> hosts, std::span<const u32> counts, const ParamBase& file);

}  // namespace qedsim::sim
