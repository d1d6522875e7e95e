#pragma once

namespace qedsim::programs {

/// Notes the variables that keep a process in the simulation, before the program can change them.
void remember_environment();

/// The variables for a new program, with those put back that `env -i` and the like have left out.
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
