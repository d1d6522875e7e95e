#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "hal/base/units.h"

namespace qedsim::programs {

/// Watches a real thread for which the simulator waits. Only its CPU time counts, and time for
/// which it sleeps: a busy machine does not make a program hang.
class Watchdog {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  /// `pid` is 0 if the thread has not made itself known.
  Watchdog(int pid, int tid, Time limit) : pid_(pid), tid_(tid), limit_(limit) {}

  /// To be called after each interval without an answer. Once the limit is spent, says on what.
  std::optional<std::string> check();

  /// Waits until the thread, or its whole process, has ended. Gives up at the limit, or on Ctrl-C.
  void await_end(bool of_process) const;

 private:
  struct State {
    char letter = 'X';  ///< As in /proc: running, sleeping, zombie, or gone.
    Time cpu{};
    u64 threads = 0;
  };

  [[nodiscard]] State state_of(int tid) const;

  int pid_;
  int tid_;
  Time limit_;
  Time spent_{};
  std::optional<Time> cpu_;
};

}  // namespace qedsim::programs
