// The Verilator and the C++ compiler that are on the PATH.
#pragma once

#include "rtl/verilate/tools.h"

namespace qedsim::rtl {

class Toolchain {
 public:
  /// Finds both tools, once per process. Throws an InputError if either is missing.
  static const Toolchain& get();

  [[nodiscard]] const std::filesystem::path& verilator() const { return verilator_; }
  /// A string that changes with the version or installation of either tool, and with the compiler
  /// flags.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// Compiles the sources in `words` and links them with Verilator's runtime into a shared object.
  void link_twin(const Words& words, const ScratchFolder& folder) const;

 private:
  Toolchain();

  void compile(const Words& words, const ScratchFolder& folder) const;

  std::filesystem::path verilator_ = find_program("verilator", "verilator");
  std::filesystem::path compiler_ = find_program("g++", "g++");
  std::string identity_;
};

}  // namespace qedsim::rtl
