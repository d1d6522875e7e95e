// Converts between YAML text and Node trees.
#pragma once

#include <functional>
#include <memory>

#include "sim/scenario/node.h"

namespace qedsim::sim {

/// Formats a line and a column, both counted from 1, as a node's `origin`.
using Locator = std::function<std::string(int line, int column)>;

/// Aliases and merge keys are expanded. Throws an InputError for bad syntax, a repeated key, a
/// second document, or input beyond the limits on nesting and size.
Node parse_yaml(const std::string& text, const Locator& locate);

std::string to_yaml(const Node& root);

}  // namespace qedsim::sim
