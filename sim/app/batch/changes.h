#pragma once

#include <optional>

#include "sim/output/report/figures.h"

namespace qedsim::batch {

/// A value that differs between two runs, or that only one of them has.
struct Change {
  std::string path;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

/// Numbers are compared by value, so `1.0` equals `1`.
std::vector<Change> changes_between(const sim::Figures& before, const sim::Figures& after);

/// Formats one line for each change, such as `totals.drops  2 -> 3  (+1, +50%)`.
std::string describe(std::span<const Change> changes);

}  // namespace qedsim::batch
