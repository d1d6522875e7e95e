// Coverage counts, in the format that `verilator_coverage` reads.
#pragma once

#include <map>

#include "rtl/verilate/library.h"

namespace qedsim::rtl {

/// The sum of the counts of any number of instances or runs.
class Coverage {
 public:
  static constexpr const char* kFileName = "coverage.dat";

  /// Adds an instance that was built with `Recipe::coverage`.
  void add(const Module& instance);
  void add(const Coverage& other);
  /// Adds a `coverage.dat`. Throws an InputError if it is damaged.
  void add_file(const std::filesystem::path& file, const PlainPaths& paths = {});

  [[nodiscard]] std::string text() const;
  void serialize(auto& archive) { archive(counts_); }

 private:
  /// A point's key has its file, line, kind and instance.
  std::map<std::string, u64> counts_;
};

}  // namespace qedsim::rtl
