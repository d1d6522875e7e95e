// Finds a deadlock among the parts that wait when a run has ended.
#pragma once

#include <span>

#include "hal/base/wait.h"

namespace qedsim::sim {

/// One wait of one part.
struct BlockedPart {
  void serialize(auto& archive) { archive(path, resources); }

  std::string path;
  Wait::Resources resources;
};

/// Returns the paths of a cycle in which each part needs what the next one holds, or nothing if
/// there is no such cycle.
std::vector<std::string> find_deadlock(std::span<const BlockedPart> parts);

}  // namespace qedsim::sim
