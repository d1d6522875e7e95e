// Child processes on the real machine.
#pragma once

#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace qedsim {

/// The exit status of a child whose program could not be run, as a shell gives it.
inline constexpr int kCannotExecute = 126;

struct ProcessOptions {
  /// A name without a slash is looked up on the PATH.
  std::filesystem::path program;
  /// Its argv, from the program's name on.
  std::vector<std::string> words;
  /// Entries of the form NAME=VALUE; by default the parent's.
  std::optional<std::vector<std::string>> environment;
  /// Its working folder; by default the parent's.
  std::filesystem::path folder;
  /// The descriptors that become its standard output and standard error. Its input is empty.
  int output;
  int errors;
  /// The kernel sends it this if the parent dies, since a killed parent cannot end its children.
  int orphan_signal = SIGTERM;
  /// Runs in the child, just before the program. It shares the parent's memory, and so should only
  /// make system calls. If it returns false, the child fails with the cause that `errno` gives.
  std::function<bool()> prepare;
};

/// Returns the child's id once it has started its program. If the program cannot be run, the child
/// says why on its standard error and exits with kCannotExecute. Throws an InputError if there can
/// be no child.
int spawn_process(const ProcessOptions& options);

/// Waits for the child to end. Returns its status, as `waitpid` gives it.
int reap_process(int pid);

}  // namespace qedsim
