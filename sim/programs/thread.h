#pragma once

#include "sim/programs/process.h"
#include "sim/programs/watchdog.h"

namespace qedsim::programs {

/// Stands for one real thread in simulated time. From a reply until the next request the real
/// thread runs and the whole simulation stands still, so they never race.
class Thread {
 public:
  /// `pid` is 0 unless it is known already.
  Thread(Program& program, Descriptor socket, const std::shared_ptr<Process>& parent, int pid);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  /// Until it, its process, its program or the run has ended.
  void run();
  /// The function of the C library that it is blocked in, if any.
  [[nodiscard]] const std::string& waits_in() const { return waits_in_; }

 private:
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] Watchdog watchdog() const;
  /// False if the thread is gone or hangs, or the run was interrupted.
  bool receive();
  void await_halt();
  void reply(i64 result);
  void catch_up();
  void sleep_until(Time time);
  i64 serve(const Request& request);
  i64 start_process(const Request& request);
  i64 wait(const Request& request);
  void finish();
  void on_process_lost();
  void move_to(std::shared_ptr<Process> process);

  Program& program_;
  platform::Cpu& cpu_;
  Descriptor socket_;
  int pid_;
  int tid_;
  /// Until it has greeted the simulator.
  std::weak_ptr<Process> parent_;
  std::shared_ptr<Process> process_;
  Inbox inbox_;
  std::string waits_in_;

  Message message_{};
  std::size_t notes_ = 0;
  Descriptor passed_;
};

}  // namespace qedsim::programs
