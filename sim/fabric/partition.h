// Cuts a fabric at cables, into parts of equal load.
#pragma once

#include <span>

#include "sim/fabric/layout.h"

namespace qedsim::sim {

/// Host nodes that must stay together.
struct HostGroup {
  std::vector<u32> nodes;
  u64 weight = 0;
};

/// Returns the part of each node. The groups keep their order, so that neighbours stay together and
/// the first is in part 0. Each tier of switches is then shared out equally, and as far as that
/// allows, a switch joins the part to which it has the most cables.
std::vector<u32> partition(const FabricLayout& layout, std::span<const HostGroup> groups,
                           u32 parts);

}  // namespace qedsim::sim
