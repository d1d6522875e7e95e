// The rules that say when a host, fabric or fault key has no effect. Each kind of workload has the
// rules for its own keys.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// `priorities` is the number of priorities that the workloads use.
Usage usage_of(const Scenario& scenario, u32 priorities);

}  // namespace qedsim::sim
