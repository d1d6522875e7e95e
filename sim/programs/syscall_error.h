#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

namespace qedsim::programs {

/// Makes a program's system call fail with `error` as its errno. A nonempty `reason` is logged.
struct SyscallError : std::runtime_error {
  explicit SyscallError(int number, const std::string& reason = "")
      : std::runtime_error(reason), error(number) {}

  static SyscallError unsupported(const std::string& what) {
    return SyscallError(EOPNOTSUPP, what + " is not supported");
  }

  int error;
};

}  // namespace qedsim::programs
