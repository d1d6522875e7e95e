#pragma once

#include "sim/app/batch/golden_trace.h"
#include "sim/app/batch/runner.h"

namespace qedsim::batch {

/// One scenario with one seed, in a regression.
struct Case {
  std::string name;
  std::string description;
  Run run;
  /// The command line that repeats this case.
  std::string repeat;
  /// The path of the golden trace, which may not exist yet. It is empty without `--golden`.
  std::filesystem::path trace;
  /// True for the scenario's own seed, which must have a trace. Other seeds are compared only if
  /// their trace exists.
  bool needs_trace = false;

  [[nodiscard]] std::string title() const;
};

/// A case that did not finish is written as an `error`, so that it cannot be mistaken for a pass.
std::string junit_xml(std::span<const Case> cases);

}  // namespace qedsim::batch
