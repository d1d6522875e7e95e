#pragma once

#include "sim/scenario/expectation.h"

namespace qedsim::sim {

/// One value of a tree, by its dotted path.
struct Figure {
  std::string path;
  std::string value;
};
using Figures = std::vector<Figure>;

/// In the tree's own order. The items of a list go by their position, from 0.
Figures figures_of(const Json& tree);
Figures figures_of(const Node& tree);

/// As in JSON, but a string has no quotes.
std::string text_of(const Json& value);

}  // namespace qedsim::sim
