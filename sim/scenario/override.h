#pragma once

#include "sim/scenario/node.h"

namespace qedsim::sim {

/// Applies one `--set KEY=VALUE`. The value is YAML, and a mapping is merged into the existing one.
/// List items and the members of a host group are addressed by name.
void apply_override(Node& root, const std::string& assignment);

}  // namespace qedsim::sim
