// Starts the ranks of `--ranks N` on this machine, by means of mpirun.
#pragma once

#include <csignal>
#include <span>
#include <string>

#include "hal/base/types.h"

namespace qedsim::sim {

/// mpirun answers SIGINT by killing its ranks, but passes this signal on. It asks them to stop and
/// to write their outputs.
inline constexpr int kInterruptOfRanks = SIGUSR1;

struct LaunchOutcome {
  /// That of the first rank to fail, or 128 plus the signal that ended it, or mpirun's own.
  int status;
  bool was_interrupted;
};

/// Runs this program `count` times with the `arguments`, and waits for all of them. An interrupt is
/// passed on. A further one, a second or more later, kills them.
LaunchOutcome launch_ranks(u32 count, std::span<const std::string> arguments);

/// Whether `launch_ranks` has started this process.
bool is_launched_by_qedsim();
/// Whether standard error is a terminal, or is passed on to one by `launch_ranks`.
bool errors_go_to_terminal();

}  // namespace qedsim::sim
