// Waiting in simulated time. Only one thread runs at a time, so no thread may block in the kernel.
// Instead it tests its condition, lets the simulator run until something changes, and tests again.
#pragma once

#include <pthread.h>

#include "sim/programs/preload/link.h"

namespace qedsim::programs {

/// Every clock shows the simulated time plus this offset, which is 2024-01-01 in UTC.
inline constexpr std::chrono::seconds kEpoch{1'704'067'200};
/// The simulated time that a system call takes.
inline constexpr Time kSystemCallCost = 100ns;

/// Whether a signal handler ends a wait with EINTR.
enum class Interruptible : u8 { kNever, kUnlessRestarted, kAlways };

struct Wait {
  const char* name;
  Causes causes;
  Time deadline = kForever;
  Interruptible interruptible = Interruptible::kUnlessRestarted;
  bool is_cancellation_point = true;
};

/// Records that the thread has made progress, which resets its count of empty polls.
void note_progress();

/// Waits until `done()` is true. Returns 0, ETIMEDOUT or EINTR.
template <class Condition>
int await(const Wait& wait, Condition done) {
  for (bool first = true;; first = false) {
    if (wait.is_cancellation_point) pthread_testcancel();
    if (done()) return 0;
    Link& link = Link::own();
    if (link.now() >= wait.deadline) return ETIMEDOUT;
    if (first) link.spend(kSystemCallCost);
    link.wait(wait.name, wait.causes, wait.deadline);
    note_progress();
    const Interruption how = link.interruption();
    if ((how == Interruption::kAbandon && wait.interruptible != Interruptible::kNever) ||
        (how == Interruption::kRestart && wait.interruptible == Interruptible::kAlways)) {
      return EINTR;
    }
  }
}

/// Both return kForever for a null pointer.
Time deadline_at(const timespec* instant);
Time deadline_after(const timespec* duration);
timespec to_timespec(Time duration);

/// Records that a poll of `object` found nothing. After repeated empty polls, the thread is parked
/// until a notification or a timeout.
void note_empty_poll(const char* name, u64 object);
/// Parks a thread that is in a loop that only a change of memory can end.
void park_spinning_thread();
/// Returns the simulated time. Each call also advances it, or a loop on the clock would never end.
Time read_clock();

}  // namespace qedsim::programs
