#include "sim/programs/preload/waiting.h"

#include <algorithm>

#include "sim/programs/preload/signals.h"

namespace qedsim::programs {
namespace {

/// A thread is parked after this many rounds of empty polls. A loop may poll several objects, so a
/// round ends when it polls the first object again.
constexpr u32 kIdleRounds = 2;
constexpr u32 kMaxIdlePolls = 1024;
/// While payload arrives, a polling thread is woken at this interval and not for each packet.
constexpr Time kPayloadInterval = 1us;
constexpr Causes kAnything = kCompletion | kPayload | kDescriptors | kLocks;

struct Idleness {
  Time since{};
  u64 first_object = 0;
  u32 rounds = 0;
  u32 polls = 0;
  u32 clock_reads = 0;
  bool payload_is_arriving = false;
};
thread_local constinit Idleness idleness;

/// How long a parked thread sleeps at most. Its loop may also end on a timeout, or on another
/// thread's store, and neither causes a notification. The thread is therefore woken periodically,
/// and less often the longer it has waited.
Time backoff(const Link& link, Time least) {
  return std::max<Time>(least, (link.now() - idleness.since) / 8);
}

Time saturated(std::chrono::seconds seconds, long nanoseconds) {
  if (seconds > 24h * 50) return kForever;
  return seconds < 0s ? Time{} : Time{seconds} + std::chrono::nanoseconds{nanoseconds};
}

}  // namespace

Time deadline_at(const timespec* instant) {
  if (instant == nullptr) return kForever;
  return saturated(std::max(std::chrono::seconds{instant->tv_sec}, 0s) - kEpoch, instant->tv_nsec);
}

Time deadline_after(const timespec* duration) {
  if (duration == nullptr) return kForever;
  const Time length = saturated(std::chrono::seconds{duration->tv_sec}, duration->tv_nsec);
  return length == kForever ? kForever : Link::own().now() + length;
}

timespec to_timespec(Time duration) { return {duration / 1s, duration % 1s / 1ns}; }

void note_progress() { idleness = {.since = Link::own().now()}; }

void note_empty_poll(const char* name, u64 object) {
  if (idleness.polls++ == 0) {
    idleness.first_object = object;
  } else if (object == idleness.first_object) {
    ++idleness.rounds;
  }
  if (idleness.rounds < kIdleRounds && idleness.polls < kMaxIdlePolls) return;
  idleness.rounds = idleness.polls = 0;

  Link& link = Link::own();
  const Causes causes = idleness.payload_is_arriving
                            ? link.wait(name, kAnything & ~kPayload, link.now() + kPayloadInterval)
                            : link.wait(name, kAnything, link.now() + backoff(link, 8us));
  idleness.payload_is_arriving = (causes & kPayload) != 0;
}

void park_spinning_thread() {
  Link& link = Link::own();
  link.wait("a loop on memory", kAnything, link.now() + backoff(link, 8us));
}

Time read_clock() {
  Link& link = Link::own();
  // A read costs one tick at first. The cost grows in a loop that only reads the clock.
  constexpr u32 kReadsPerStep = 256;
  link.spend(std::min<Time>(kTick * (1 + idleness.clock_reads++ / kReadsPerStep), 1us));
  if (link.time_ahead() > backoff(link, 1us) || link.now() >= alarm_time()) link.synchronise();
  return link.now();
}

}  // namespace qedsim::programs
