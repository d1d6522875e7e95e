// When the keys of hosts, of the fabric and of faults have no effect. Each kind of workload has
// the rules for its own keys.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// `priorities` is how many the workloads use.
Usage usage_of(const Scenario& scenario, u32 priorities);

}  // namespace qedsim::sim
