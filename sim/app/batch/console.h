// What a batch prints as it goes.
#pragma once

#include "sim/app/batch/runner.h"

namespace qedsim::batch {

/// Each line of `text`, indented; at most `most` of them.
std::string indented(std::string_view text, std::size_t most = std::string::npos);
/// Prints a line for a run that has ended, and for one that has not passed why and how to repeat
/// it.
void announce(const Run& run, std::string_view name, std::string_view repeat, bool quiet);
/// For a ledger: tells of a file of the user's that has been renamed.
void print_notice(const std::string& sentence);
/// As `14 passed, 1 failed`.
std::string tally(std::span<const Outcome> outcomes);

}  // namespace qedsim::batch
