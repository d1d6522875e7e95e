#pragma once

#include <filesystem>

#include "sim/app/batch/changes.h"

namespace qedsim::batch {

/// A short summary of a run, in YAML, to which later runs are held. `docs/regressions.md` has the
/// format; every later release must still read each version of it.
class GoldenTrace {
 public:
  static constexpr std::string_view kExtension = ".trace";

  /// Throws an InputError if the file is no golden trace, or one of a later format.
  explicit GoldenTrace(const std::filesystem::path& file);

  /// These take the output folder of a run with `--digest`, and its results. This one says what
  /// has moved, if anything.
  [[nodiscard]] std::string compare(const std::filesystem::path& folder,
                                    const sim::Json& results) const;
  /// Returns whether that has changed the file. It refuses to replace anything but a golden trace.
  static bool write(const std::filesystem::path& file, const std::filesystem::path& folder,
                    const sim::Json& results);

 private:
  std::string written_by_;
  sim::Figures figures_;
};

}  // namespace qedsim::batch
