#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>

namespace qedsim::programs {

/// A call of a program fails with `error` as its errno. A reason goes to the log.
struct Refusal : std::runtime_error {
  explicit Refusal(int number, const std::string& reason = "")
      : std::runtime_error(reason), error(number) {}

  static Refusal unsupported(const std::string& what) {
    return Refusal(EOPNOTSUPP, what + " is not supported");
  }

  int error;
};

}  // namespace qedsim::programs
