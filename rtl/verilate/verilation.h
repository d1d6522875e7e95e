// From SystemVerilog to C++.
#pragma once

#include "rtl/verilate/build.h"
#include "rtl/verilate/plain_paths.h"
#include "rtl/verilate/tools.h"

namespace qedsim::rtl {

/// One run of Verilator, in a folder of its own.
class Verilation {
 public:
  /// Below `folder()`, where the C++ is written.
  static constexpr const char* kCodeFolder = "code";

  /// `ours` holds the shipped files.
  Verilation(std::string block, const Recipe& recipe, const std::filesystem::path& ours);

  /// All that Verilator is told, with the true paths.
  [[nodiscard]] std::string command() const;
  [[nodiscard]] const PlainPaths& paths() const { return paths_; }

  /// Returns Verilator's warnings, if any. Throws an InputError with its errors.
  std::string run();

  // These are for after `run`.
  [[nodiscard]] const ScratchFolder& folder() const { return folder_; }
  /// The headers and sources that it wrote, in the order of their names.
  [[nodiscard]] std::vector<std::filesystem::path> code() const;
  [[nodiscard]] std::string digest_of_code() const;
  /// The files that it read.
  [[nodiscard]] std::vector<std::filesystem::path> sources() const;

 private:
  [[nodiscard]] Words words() const;
  [[nodiscard]] bool is_users(const std::string& parameter) const;
  bool drop_absent_parameters(const std::string& complaint);

  std::string block_;
  const Recipe& recipe_;
  std::vector<Parameter> parameters_;
  PlainPaths paths_;
  Words source_words_;
  ScratchFolder folder_;
};

}  // namespace qedsim::rtl
