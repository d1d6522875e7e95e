#include "sim/programs/preload/waiting.h"

#include <algorithm>

#include "sim/programs/preload/signals.h"

namespace qedsim::programs {
namespace {

/// A loop may poll several things, so it has gone round when it comes to the first again.
constexpr u32 kIdleRounds = 2;
constexpr u32 kMaxIdlePolls = 1024;
/// A polling thread is not woken for each packet of a long message.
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

/// A loop may also end by the clock, or by another thread's store, which nothing announces. So it
/// is run now and then: the longer it has waited, the more seldom.
Time patience(const Link& link, Time least) {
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

void idle(const char* name, u64 object) {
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
                            : link.wait(name, kAnything, link.now() + patience(link, 8us));
  idleness.payload_is_arriving = (causes & kPayload) != 0;
}

void park_spinning_thread() {
  Link& link = Link::own();
  link.wait("a loop on memory", kAnything, link.now() + patience(link, 8us));
}

Time read_clock() {
  Link& link = Link::own();
  // Next to nothing for a time stamp, and more for a loop that does nothing else.
  constexpr u32 kReadsPerStep = 256;
  link.spend(std::min<Time>(kTick * (1 + idleness.clock_reads++ / kReadsPerStep), 1us));
  if (link.lead() > patience(link, 1us) || link.now() >= alarm_time()) link.synchronise();
  return link.now();
}

}  // namespace qedsim::programs
