// Runs a user's code in the simulator's process, and regains control if that code crashes, throws,
// exits or hangs.
#pragma once

#include <csetjmp>
#include <functional>
#include <string>

#include "hal/base/units.h"

namespace qedsim::harness {

/// Guards one call into the user's code. An early exit from the call is a long jump, because an
/// exception may be unable to unwind C frames. No destructors run, so the frames in between must
/// not own any resource.
class Guard {
 public:
  enum class Ending : u8 { kReturned, kLeft, kExited, kSignalled, kThrew, kHung };

  struct Outcome {
    Ending ending;
    int code = 0;  ///< The argument of `exit`, or the signal's number.
    std::string exception;
  };

  /// Suspends the guard while the simulator's own code runs, so that a crash or CPU time there is
  /// not attributed to the user's code.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

    /// Resets the hang timer. Call it when simulated time has advanced.
    void note_progress();

   private:
    Guard* paused_;
  };

  /// `spin_limit` is the CPU time that `body` may use at one instant of simulated time.
  static Outcome run(const std::function<void()>& body, Time spin_limit);

  /// Ends the innermost `run` at once, by a long jump. Returns only if no `run` is active.
  static void leave(Ending ending = Ending::kLeft, int code = 0);
  /// Calls `leave` if the spin limit is exceeded. A jump from here is safer than a jump from the
  /// timer's signal handler, so the handler waits a little longer before it jumps.
  static void leave_if_hung();

 private:
  static void install_handlers();
  static void on_tick(int signal);
  static void on_crash(int signal);

  sigjmp_buf jump_buffer_;
  volatile i64 ticks_ = 0;
  i64 tick_limit_ = 0;
  volatile Ending ending_ = Ending::kReturned;
  volatile int code_ = 0;
};

}  // namespace qedsim::harness
