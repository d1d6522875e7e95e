#pragma once

#include "sim/app/batch/sweep_table.h"

namespace qedsim::batch {

/// Reads the flow tables of the runs that have a verdict, and pools the seeds of each point.
std::vector<SweepTable::Slowdown> gather_slowdowns(const SweepTable& table);

}  // namespace qedsim::batch
