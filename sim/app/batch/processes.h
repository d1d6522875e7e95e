#pragma once

#include <csignal>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "hal/base/process.h"
#include "hal/base/units.h"

namespace qedsim::batch {

using Command = std::vector<std::string>;

struct Exit {
  /// -1 if a signal ended it.
  int status = -1;
  int signal = 0;
  /// It was killed for running past its limit.
  bool overran = false;
  double seconds = 0;
  /// The end of what it wrote to standard output and standard error.
  std::string output;
};

/// From now on SIGINT and SIGTERM end the program at once, unless a Processes exists. That suits a
/// command for as long as it only reads.
void exit_on_interrupt(int status);

/// Runs child processes, and leaves none behind. Each has a process group of its own, so that
/// Ctrl-C reaches it only by way of this, and once; and what it starts ends with it.
class Processes {
 public:
  using Done = std::function<void(std::size_t index, const Exit& exit)>;

  Processes();
  Processes(const Processes&) = delete;
  Processes& operator=(const Processes&) = delete;
  ~Processes();

  /// Starts them in order. An interrupt ends those that run within a second, and starts no more.
  void run_all(std::span<const Command> commands, u32 at_once, Time limit, const Done& done);
  /// Also after an interrupt, so that a command can tidy up.
  Exit run(const Command& command, Time limit);
  /// An interrupt cuts it short.
  void sleep(Time duration);

  [[nodiscard]] bool interrupted() const { return interrupts_ != 0; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Child {
    std::size_t index;
    pid_t pid;
    int output;  ///< A file in memory.
    Clock::time_point started;
    Clock::time_point deadline;
    bool overran = false;
  };

  void start(std::size_t index, const Command& command, Time limit);
  /// Waits for something to happen, and deals with it.
  void attend(const Done& done);
  void await_signal(Clock::time_point deadline);
  static Exit reap(const Child& child);

  sigset_t awaited_{};
  sigset_t mask_before_{};
  std::list<Child> children_;
  u32 interrupts_ = 0;
};

}  // namespace qedsim::batch
