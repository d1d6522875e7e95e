#pragma once

#include <filesystem>

#include "sim/app/batch/changes.h"

namespace qedsim::batch {

/// A short summary of a run, in YAML, with which later runs are compared. `docs/regressions.md`
/// describes the format. Every later release must still read each version of the format.
class GoldenTrace {
 public:
  static constexpr std::string_view kExtension = ".trace";

  /// Throws an InputError if the file is not a golden trace, or has a newer format.
  explicit GoldenTrace(const std::filesystem::path& file);

  /// Describes how a run differs from this trace, or returns an empty string if they match.
  /// `folder` and `results` are the output of a run with `--digest`.
  [[nodiscard]] std::string compare(const std::filesystem::path& folder,
                                    const sim::Json& results) const;
  /// Writes the trace of a run with `--digest`, and returns whether `file` changed. Throws an
  /// InputError if `file` exists and is not a golden trace.
  static bool write(const std::filesystem::path& file, const std::filesystem::path& folder,
                    const sim::Json& results);

 private:
  std::string written_by_;
  sim::Figures figures_;
};

}  // namespace qedsim::batch
