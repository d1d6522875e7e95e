// A thread's socket to the simulator, and its clock.
#pragma once

#include "sim/programs/preload/interpose.h"

namespace qedsim::programs {

/// What the handlers that ran during a call mean for a blocking function.
enum class Interruption : u8 { kNone, kRestart, kAbandon };

class Link {
 public:
  /// The calling thread's. The first use makes the process known to the simulator.
  static Link& own();
  static const Settings& settings();

  /// False for a thread that the C library has made for itself, and for one that has all but ended.
  [[nodiscard]] bool is_attached() const { return socket_ >= 0; }

  /// Gives the simulator one end of a new socket, and returns the other. Negative on failure.
  int spawn();
  void start_thread(int socket);
  void start_forked_process(int socket);
  void end_thread();

  [[nodiscard]] Time now() const { return now_; }
  /// How far the thread has run since the simulator last did.
  [[nodiscard]] Time lead() const { return now_ - resumed_at_; }
  void spend(Time duration) { now_ += duration; }

  void announce(Causes news);
  void ring(int descriptor, u16 offset, ByteView bytes);

  /// Lets the simulator run until it has answered. `passed` is a descriptor to send along.
  i64 call(Request request, const char* name = "", int passed = -1);
  /// Returns all that has happened since the last wait.
  Causes wait(const char* name, Causes causes, Time deadline);
  /// Lets the simulator catch up with this thread.
  void synchronise();
  /// Of the last wait.
  [[nodiscard]] Interruption interruption() const { return interruption_; }

 private:
  void start_process();
  void add(Note note);
  Reply exchange(int passed);

  int socket_ = -1;
  Time now_{};
  Time resumed_at_{};
  Interruption interruption_ = Interruption::kNone;
  std::size_t notes_ = 0;
  Message message_{};
};

/// Puts `name` in the simulator's log, and fails with `error`.
int unsupported(const char* name, int error = ENOSYS);

/// The kernel's number for what `getpid` has given this process or one that it was forked from. Any
/// other is returned as it is.
int real_pid(int pid);

/// Ends the process if the simulator has gone.
void check_simulator();

}  // namespace qedsim::programs
