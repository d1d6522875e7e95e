#pragma once

#include <string>

namespace qedsim::sim {

/// Returns a JSON Schema of scenarios, for editors, generated from the parameter declarations. It
/// covers keys, choices and numeric ranges; `qedsim check` checks more.
std::string scenario_schema();

}  // namespace qedsim::sim
