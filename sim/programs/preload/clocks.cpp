// Interposes the functions that read a clock or sleep.
#include <sys/time.h>
#include <unistd.h>

#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

timespec read_date() {
  timespec date = to_timespec(read_clock());
  date.tv_sec += kEpoch.count();
  return date;
}

/// Returns 0 or EINTR.
int sleep_until(Time deadline, timespec* left) {
  const int result = await({"sleep", 0, deadline, Interruptible::kAlways}, [] { return false; });
  if (result != EINTR) return 0;
  if (left != nullptr) *left = to_timespec(std::max(deadline - Link::own().now(), Time{}));
  return EINTR;
}

}  // namespace

INTERPOSE(int, clock_gettime, clockid_t /*clock*/, timespec* date) {
  *date = read_date();
  return 0;
}

INTERPOSE(int, timespec_get, timespec* date, int base) {
  *date = read_date();
  return base;
}

INTERPOSE(int, gettimeofday, timeval* date, void* zone) {
  const timespec exact = read_date();
  if (date != nullptr) *date = {exact.tv_sec, exact.tv_nsec / 1000};
  if (zone != nullptr) *static_cast<struct timezone*>(zone) = {};
  return 0;
}

INTERPOSE(time_t, time, time_t* copy) {
  const time_t seconds = read_date().tv_sec;
  if (copy != nullptr) *copy = seconds;
  return seconds;
}

INTERPOSE(clock_t, clock) { return read_clock() / 1us; }

INTERPOSE(int, clock_nanosleep, clockid_t /*clock*/, int flags, const timespec* time,
          timespec* left) {
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= 1s / 1ns) return EINVAL;
  if ((flags & TIMER_ABSTIME) != 0) return sleep_until(deadline_at(time), nullptr);
  return sleep_until(deadline_after(time), left);
}

INTERPOSE(int, nanosleep, const timespec* duration, timespec* left) {
  const int error = interposed_clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
  return error == 0 ? 0 : fail_with(error);
}

INTERPOSE(int, usleep, useconds_t microseconds) {
  const timespec duration = to_timespec(std::chrono::microseconds{microseconds});
  return interposed_nanosleep(&duration, nullptr);
}

INTERPOSE(unsigned, sleep, unsigned seconds) {
  const timespec duration{seconds};
  timespec left{};
  interposed_nanosleep(&duration, &left);
  return static_cast<unsigned>(left.tv_sec);
}

INTERPOSE(int, sched_yield) {
  note_empty_poll("sched_yield", 0);
  return 0;
}

// These timers would follow the real clock, not simulated time.
INTERPOSE(int, timer_create) { return unsupported("timer_create"); }
INTERPOSE(int, timerfd_create) { return unsupported("timerfd_create"); }

}  // namespace qedsim::programs
