#pragma once

#include "sim/programs/process.h"
#include "sim/programs/watchdog.h"

namespace qedsim::programs {

/// Represents one real thread in simulated time. From a reply until the next request, the real
/// thread runs and the whole simulation is paused, so the two never race.
class Thread {
 public:
  /// `pid` is 0 if it is not known yet.
  Thread(Program& program, Descriptor socket, const std::shared_ptr<Process>& parent, int pid);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  /// Serves requests until the thread, its process, its program or the run has ended.
  void run();
  /// The C library function in which the thread is blocked, or an empty string.
  [[nodiscard]] const std::string& waits_in() const { return waits_in_; }

 private:
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] Watchdog watchdog() const;
  /// Waits for the next request. Returns false if the thread has died or hung, or if the run was
  /// interrupted.
  bool receive();
  void await_halt();
  void reply(i64 result);
  void replay_deferred();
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
  /// The process that created the thread. It is used only until the thread's first request.
  std::weak_ptr<Process> parent_;
  std::shared_ptr<Process> process_;
  Inbox inbox_;
  std::string waits_in_;

  Message message_{};
  std::size_t deferred_count_ = 0;
  Descriptor passed_;
};

}  // namespace qedsim::programs
