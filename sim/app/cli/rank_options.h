// What `--ranks` asks for, and the exit status of ranks that qedsim starts itself.
#pragma once

#include "sim/app/cli/run_command.h"
#include "sim/scenario/scenario.h"

namespace qedsim::cli {

inline constexpr std::string_view kRanksOfLauncher = "mpi";

/// Returns the number of ranks. Throws an InputError.
u32 parse_ranks(const std::string& text);

/// Each rank reads the scenario's files again, which a pipe does not allow. Throws an InputError.
void require_regular_files(const sim::Scenario& scenario);

/// Runs the same command on `count` ranks, and returns its status.
ExitStatus launch(u32 count, const RunArguments& arguments);
/// The status with which a rank of `launch` must exit.
ExitStatus status_for_launcher(ExitStatus status);

}  // namespace qedsim::cli
