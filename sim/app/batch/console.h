// The console output of a batch, which is the set of runs of one `regress` or `sweep` command.
#pragma once

#include "sim/app/batch/runner.h"

namespace qedsim::batch {

/// Indents the first `most` lines of `text`, and says how many more there were.
std::string indented(std::string_view text, std::size_t most = std::string::npos);
/// Prints the outcome of a finished run. If the run did not pass, this also prints the reason and
/// the command that repeats the run.
void announce(const Run& run, std::string_view name, std::string_view repeat, bool quiet);
/// Prints a notice on standard error, such as a Ledger's report that it renamed a user's file.
void print_notice(const std::string& sentence);
/// Counts the outcomes, in the form `14 passed, 1 failed`.
std::string tally(std::span<const Outcome> outcomes);

}  // namespace qedsim::batch
