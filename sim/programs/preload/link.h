// A thread's socket to the simulator, and the thread's local clock.
#pragma once

#include "sim/programs/preload/interpose.h"

namespace qedsim::programs {

/// How signal handlers have interrupted a blocking call: not at all, with SA_RESTART, or without
/// it.
enum class Interruption : u8 { kNone, kRestart, kAbandon };

class Link {
 public:
  /// Returns the calling thread's link. The first call registers the process with the simulator.
  static Link& own();
  static const Settings& settings();

  /// False for a thread that the C library has created internally, and after `end_thread`.
  [[nodiscard]] bool is_attached() const { return socket_ >= 0; }

  /// Creates the socket for a new thread or process. Passes one end to the simulator and returns
  /// the other, or a negative number on failure.
  int spawn();
  void start_thread(int socket);
  void start_forked_process(int socket);
  void end_thread();

  [[nodiscard]] Time now() const { return now_; }
  /// How far the thread's clock has advanced since the simulator's last reply.
  [[nodiscard]] Time time_ahead() const { return now_ - resumed_at_; }
  void spend(Time duration) { now_ += duration; }

  /// Notifications and doorbell writes are deferred until the thread's next request.
  void notify_threads(Causes causes);
  void ring(int descriptor, u16 offset, ByteView bytes);

  /// Sends `request` and blocks until the simulator replies. `passed` is a descriptor to send
  /// along.
  i64 call(Request request, const char* name = "", int passed = -1);
  /// Waits for one of `causes`, or until `deadline`. Returns all causes since the last wait.
  Causes wait(const char* name, Causes causes, Time deadline);
  /// Sends the deferred actions, and lets the simulator advance to this thread's time.
  void synchronise();
  /// Whether a signal handler interrupted the last wait.
  [[nodiscard]] Interruption interruption() const { return interruption_; }

 private:
  void start_process();
  void add(DeferredAction action);
  Reply exchange(int passed);

  int socket_ = -1;
  Time now_{};
  Time resumed_at_{};
  Interruption interruption_ = Interruption::kNone;
  std::size_t deferred_count_ = 0;
  Message message_{};
};

/// Reports `name` as unsupported in the simulator's log, and fails with `error`.
int unsupported(const char* name, int error = ENOSYS);

/// Translates the simulated pid of this process, or of one that it was forked from, into the real
/// pid. Any other pid is returned unchanged.
int real_pid(int pid);

/// Kills the process if the simulator has exited.
void check_simulator();

}  // namespace qedsim::programs
