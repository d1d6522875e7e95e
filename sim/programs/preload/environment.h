#pragma once

namespace qedsim::programs {

/// Saves the environment variables that keep a process in the simulation, before the program can
/// change them.
void remember_environment();

/// The environment for a new program. It restores the saved variables that `env -i` or similar has
/// removed.
class Environment {
 public:
  explicit Environment(char* const* given);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment();

  [[nodiscard]] char** variables() const { return variables_; }

 private:
  char** variables_ = nullptr;
  char* preloads_ = nullptr;
};

}  // namespace qedsim::programs
