#pragma once

#include "sim/faults/rule.h"
#include "sim/scenario/node.h"

namespace qedsim::sim {

/// Reads a scenario's `faults`, whose default names must be filled in. Throws an InputError.
std::vector<std::unique_ptr<FaultRule>> read_faults(const Node& list);

}  // namespace qedsim::sim
