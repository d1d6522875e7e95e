#pragma once

#include <stdexcept>
#include <string>

namespace qedsim {

/// An error in the user's input: a scenario, an option, a file or an output folder.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// `where` is `FILE:LINE:COLUMN`, a file or an option, and may be empty.
  InputError(const std::string& where, const std::string& cause)
      : std::runtime_error(where.empty() ? cause : where + ": " + cause) {}
};

}  // namespace qedsim
