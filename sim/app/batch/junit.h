#pragma once

#include "sim/app/batch/golden_trace.h"
#include "sim/app/batch/runner.h"

namespace qedsim::batch {

/// One scenario with one seed, in a regression.
struct Case {
  std::string name;
  std::string description;
  Run run;
  /// The command that repeats it.
  std::string repeat;
  /// Where its golden trace is or would be; empty without `--golden`.
  std::filesystem::path trace;
  /// The scenario's own seed must have a trace. Another is held to one only if there is one.
  bool needs_trace = false;

  [[nodiscard]] std::string title() const;
};

/// A case that has not come to its end is an error there, so that it cannot pass for good.
std::string junit_xml(std::span<const Case> cases);

}  // namespace qedsim::batch
