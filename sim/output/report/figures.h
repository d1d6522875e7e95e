#pragma once

#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// One leaf value of a JSON or YAML tree, with its dotted path.
struct Figure {
  std::string path;
  std::string value;
};
using Figures = std::vector<Figure>;

/// These flatten a tree, keeping its order. List items are keyed by their position from 0, except
/// for YAML items that have a `name`.
Figures figures_of(const Json& tree);
Figures figures_of(const Node& tree);

/// Formats a value as JSON does, but a string without its quotes.
std::string text_of(const Json& value);

}  // namespace qedsim::sim
