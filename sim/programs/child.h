// The real process that a program begins as.
#pragma once

#include <linux/filter.h>

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/programs/descriptor.h"

namespace qedsim::programs {

struct Invocation {
  std::filesystem::path executable;
  std::vector<std::string> words;
  std::map<std::string, std::string> variables;
  std::filesystem::path folder;
  std::filesystem::path output;
  std::filesystem::path errors;
};

// These are for `ProcessOptions::prepare`.
/// Gives the calling process a session of its own, default signals, and addresses that repeat.
void detach_from_simulator();
/// Puts it, and all that it starts, under a seccomp filter.
bool filter_system_calls(std::span<sock_filter> rules);

/// Quotes the end of a command's standard error, as a clause to add to a message. It may be empty.
std::string last_error_line(const std::filesystem::path& errors);

/// Leads a process group of its own, which ends with this, and at the latest with the simulator.
class Child {
 public:
  /// It inherits `link` and no other descriptor. Throws an InputError if it cannot be made.
  Child(const Invocation& invocation, const Descriptor& link);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  [[nodiscard]] int pid() const { return pid_; }
  /// Ends what is left of the group. Returns the leader's status, as `waitpid` gives it.
  int kill();

 private:
  int pid_;
  bool is_reaped_ = false;
  int status_ = 0;
};

}  // namespace qedsim::programs
