// Converts between YAML mappings and parameter groups.
#pragma once

#include "hal/base/param.h"
#include "sim/scenario/node.h"

namespace qedsim::sim {

/// Reads `mapping` into `group`, overriding the values already there. `others` are the keys that
/// the caller reads itself. Any other unknown key is an InputError that names the nearest valid
/// key.
void bind(const Node& mapping, ParamGroup& group, const std::vector<std::string>& others = {});

/// Validates the group and all its subgroups.
void validate_all(const ParamGroup& group);

/// Returns a mapping of every parameter that has a value, except those that are `left_out`.
Node unbind(const ParamGroup& group, std::span<const ParamBase* const> left_out = {});

/// Throws unless the name matches `[A-Za-z][A-Za-z0-9_-]*`, which is safe in paths and scopes.
void require_name(const Param<Text>& name);

}  // namespace qedsim::sim
