// The stall report, which lists what each part is waiting for when a run ends before its workloads
// do.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {

/// Collective. Returns the value of `stall` in results.json. Its keys are always present, but their
/// values are empty unless the run has stalled or been stopped.
Json stall_json(const Simulation& simulation);

/// Formats the stall report as text. The text is empty if `results` holds no stall.
std::string describe_stall(const Json& results);

}  // namespace qedsim::sim
