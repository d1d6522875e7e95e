#pragma once

#include "sim/workloads/workload.h"

namespace qedsim::sim {

/// Throws an InputError unless the workloads' names differ, and their keys `after` and `background`
/// let each of them start and end.
void check_order(std::span<const std::unique_ptr<WorkloadSpec>> workloads);

}  // namespace qedsim::sim
