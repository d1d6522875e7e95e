#pragma once

#include <map>
#include <string>
#include <string_view>

namespace qedsim::sim {

/// The text of each file in `sim/scenario/built_in`, by name.
const std::map<std::string, std::string_view>& built_in_scenarios();

/// The name of the built-in scenario that is closest to `name`.
std::string nearest_built_in(std::string_view name);

}  // namespace qedsim::sim
