// The Verilator and the C++ compiler that are on the PATH.
#pragma once

#include "rtl/verilate/tools.h"

namespace qedsim::rtl {

class Toolchain {
 public:
  /// They are looked for once in a process. Throws an InputError if either is missing.
  static const Toolchain& get();

  [[nodiscard]] const std::filesystem::path& verilator() const { return verilator_; }
  /// Changes with the version or the installation of either, and with the compiler's flags.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// Makes a shared object of the sources in `words` and Verilator's runtime.
  void link_twin(const Words& words, const ScratchFolder& folder) const;

 private:
  Toolchain();

  void compile(const Words& words, const ScratchFolder& folder) const;

  std::filesystem::path verilator_ = find_program("verilator", "verilator");
  std::filesystem::path compiler_ = find_program("g++", "g++");
  std::string identity_;
};

}  // namespace qedsim::rtl
