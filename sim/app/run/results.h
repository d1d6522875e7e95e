// `results.json` and the flow tables: everything simulated, and nothing that varies between runs.
#pragma once

#include <nlohmann/json.hpp>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {

inline constexpr u32 kResultsVersion = 1;

/// Before the run, this has the same keys, so that expectations can be checked against it.
Json collect_results(const Simulation& simulation);

/// Decides whether the run has passed, and records that and the reasons in `results`.
void judge(const Simulation& simulation, Json& results);

std::string flows_csv(const Simulation& simulation, const Task& task);

}  // namespace qedsim::sim
