// Builds `results.json` and the flow tables. They hold only simulated values, which do not vary
// between runs of the same scenario.
#pragma once

#include <nlohmann/json.hpp>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {

inline constexpr u32 kResultsVersion = 1;

/// Collective, and complete only on the first rank. Before the run, the result already has all its
/// keys, so the paths in expectations can be validated against it.
Json collect_results(const Simulation& simulation);

/// Collective. Decides whether the run has passed, and records that and the reasons in `results`.
void judge(const Simulation& simulation, Json& results);

inline std::string flows_file_name(const std::string& workload) { return workload + ".flows.csv"; }
std::string flows_csv(const Simulation& simulation, const Task& task);

}  // namespace qedsim::sim
