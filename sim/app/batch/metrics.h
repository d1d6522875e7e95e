// The fields of `results.json` that a sweep puts in its table.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::batch {

/// Returns the default metrics if `wanted` is empty. Otherwise this elaborates the scenario, which
/// a process can do only once, and throws an InputError for a path that the results cannot have.
std::vector<std::string> choose_metrics(std::span<const std::string> wanted,
                                        const sim::Scenario& scenario);

/// Returns an empty string if the results have no value at `path`.
std::string metric_value(const sim::Json& results, const std::string& path);

}  // namespace qedsim::batch
