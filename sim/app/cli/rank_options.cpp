#include "sim/app/cli/rank_options.h"

#include <charconv>
#include <cstring>

#include "sim/ranks/mpi/launcher.h"
#include "sim/ranks/mpi/mpi_ranks.h"

namespace qedsim::cli {

u32 parse_ranks(const std::string& text) {
  const u64 launched = sim::MpiRanks::launched();
  if (text == kRanksOfLauncher) {
    if (launched != 0) return static_cast<u32>(launched);
    throw InputError("--ranks mpi",
                     "no launcher has started this process; put Open MPI's mpirun or "
                     "'srun --mpi=pmix' in front of the command, or give a number");
  }
  u32 count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > sim::kMaxRanks) {
    throw InputError("--ranks " + text,
                     fmt::format("expected a number from 1 to {}, or 'mpi'", sim::kMaxRanks));
  }
  if (count != 1 && launched > 1) {
    throw InputError("--ranks " + text, "a launcher has started ranks already; say --ranks mpi");
  }
  return count;
}

void require_regular_files(const sim::Scenario& scenario) {
  for (const sim::InputFile& input : scenario.inputs) {
    const std::string path = input.path;
    const bool is_descriptor =
        path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/");
    if (std::error_code absent; !is_descriptor && is_regular_file(input.path, absent)) continue;
    throw InputError("--ranks", fmt::format("each rank reads '{}', so it must be a file", path));
  }
}

/// mpirun exits with 1 when it fails itself, so the ranks report a failed run with another status.
ExitStatus status_for_launcher(ExitStatus status) {
  return status == kFailed ? kFailedOnRanks : status;
}

ExitStatus launch(u32 count, const RunArguments& arguments) {
  constexpr int kSignalled = 128;
  const auto [status, was_interrupted] = sim::launch_ranks(count, arguments.command_line);
  if (was_interrupted) return kInterrupted;
  if (status == kFailedOnRanks) return kFailed;
  for (const ExitStatus usual : {kPassed, kBadInput, kInternalFault, kInterrupted}) {
    if (status == usual) return usual;
  }
  throw std::runtime_error(
      status > kSignalled && status - kSignalled < NSIG
          ? fmt::format("a rank or mpirun was ended by a signal: {}",
                        strsignal(status - kSignalled))
          : fmt::format("mpirun, which starts the ranks, has exited with {}", status));
}

}  // namespace qedsim::cli
