// Who waits for what, when a run has ended before its workloads.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {

/// The `stall` of results.json. It has the same keys, with nothing in them, unless the run has
/// stalled or been stopped.
Json stall_json(const Simulation& simulation);

/// The sum of each `dropped_REASON` counter over all parts, by reason.
Json drops_by_reason(std::span<Component* const> roots);

/// For a person. Empty if `results` holds no stall.
std::string describe_stall(const Json& results);

}  // namespace qedsim::sim
