// Builds `run.json`, which holds what may differ between two runs of one scenario.
#pragma once

#include <chrono>

#include "sim/app/run/results.h"

namespace qedsim::sim {

/// Collective, and complete only on the first rank. `rtl` is the activity of twins and designs.
Json run_record(const Simulation& simulation, std::chrono::steady_clock::time_point started,
                const Json& rtl);

}  // namespace qedsim::sim
