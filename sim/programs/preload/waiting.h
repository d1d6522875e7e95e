// Waiting in simulated time. Only one thread runs at a time, so none may block in the kernel: it
// tries, and lets the simulator run until something has changed.
#pragma once

#include <pthread.h>

#include "sim/programs/preload/link.h"

namespace qedsim::programs {

/// Every clock shows the simulated time, plus this. It is 2024-01-01 in UTC.
inline constexpr std::chrono::seconds kEpoch{1'704'067'200};
/// What going into the kernel takes.
inline constexpr Time kSystemCallCost = 100ns;

/// Whether a signal's handler ends a wait.
enum class Interruptible : u8 { kNever, kUnlessRestarted, kAlways };

struct Wait {
  const char* name;
  Causes causes;
  Time deadline = kForever;
  Interruptible interruptible = Interruptible::kUnlessRestarted;
  bool is_cancellation_point = true;
};

/// The thread has got something done.
void note_progress();

/// Returns 0 once `done()`, or else ETIMEDOUT or EINTR.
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

/// Null is never.
Time deadline_at(const timespec* instant);
Time deadline_after(const timespec* duration);
timespec to_timespec(Time duration);

/// The thread has polled `object` in vain. If it keeps doing so, it is parked until there is
/// reason to look again.
void idle(const char* name, u64 object);
/// The thread is in a loop that only a change of memory can end.
void park_spinning_thread();
/// The time, for a program that asks. Asking takes some, or a loop on the clock would never end.
Time read_clock();

}  // namespace qedsim::programs
