// `regress`, `sweep` and `diff`. Each throws an InputError for bad input or unwritable output.
#pragma once

#include "sim/app/batch/options.h"
#include "sim/app/batch/outcome.h"

namespace qedsim::batch {

Outcome regress(RegressOptions options);

struct SweepSummary {
  Outcome outcome;
  /// As in `sweep.csv`, without the folders. The first row holds the headings.
  std::vector<std::vector<std::string>> table;
  std::string last_line;
};

SweepSummary sweep(const SweepOptions& options);

/// Prints what differs between two output folders; of each kind only the first few, unless `all`.
/// Returns whether the two runs have come out the same.
bool diff(const std::string& one, const std::string& other, bool all);

}  // namespace qedsim::batch
