// The fields of `results.json` that a sweep puts in its table.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::batch {

/// Without any `wanted`, the usual ones. Otherwise it builds the scenario, which a process can do
/// only once, and throws an InputError for a path that its results cannot have.
std::vector<std::string> choose_metrics(std::span<const std::string> wanted,
                                        const sim::Scenario& scenario);

/// Empty if the results have nothing there.
std::string metric_value(const sim::Json& results, const std::string& path);

}  // namespace qedsim::batch
