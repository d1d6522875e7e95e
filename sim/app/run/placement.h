// Decides which rank simulates each host and switch.
#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

struct Placement {
  /// Every rank finds the same placement by itself.
  Placement(const Scenario& scenario, u32 ranks);

  /// Empty if one process simulates everything.
  std::vector<u32> rank_of_node;
  /// What could not be split, for the user.
  std::vector<std::string> notices;

  [[nodiscard]] bool is_split() const { return !rank_of_node.empty(); }
};

}  // namespace qedsim::sim
