// Ranks without MPI, whose start would take longer than most random scenarios.
#pragma once

#include "sim/ranks/ranks.h"

namespace qedsim::sim {

/// Runs `work` as each of at most five ranks, in child processes that exchange over shared memory.
/// Returns each rank's error message, which is empty if it has had none.
std::vector<std::string> run_on_forked_ranks(u32 count, const std::function<void(Ranks&)>& work);

}  // namespace qedsim::sim
