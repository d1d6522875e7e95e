// The commands `regress`, `sweep` and `diff`. Each throws an InputError for bad input or unwritable
// output.
#pragma once

#include "sim/app/batch/options.h"
#include "sim/app/batch/outcome.h"

namespace qedsim::batch {

Outcome regress(RegressOptions options);

struct SweepSummary {
  Outcome outcome;
  /// The cells of `sweep.csv`, without the `folder` column. The first row holds the headings.
  std::vector<std::vector<std::string>> table;
  std::string last_line;
};

SweepSummary sweep(const SweepOptions& options);

/// Prints the differences between two output folders. Unless `all` is set, each section shows only
/// its first few lines. Returns true if the two runs gave the same output.
bool diff(const std::string& one, const std::string& other, bool all);

}  // namespace qedsim::batch
