// Interposes poll, select and epoll.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <cstdlib>
#include <cstring>

#include "sim/programs/preload/signals.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

/// A negative timeout never expires.
Time deadline_after_ms(int milliseconds) {
  return milliseconds < 0 ? kForever : Link::own().now() + std::chrono::milliseconds{milliseconds};
}

/// Waits until `count_ready`, which must not block, returns a nonzero result.
template <class Count>
int await_ready(const char* name, Time deadline, const sigset_t* mask, Count count_ready) {
  const TemporaryMask masked(mask);
  if (masked.has_interrupted()) return fail_with(EINTR);
  const bool has_zero_timeout = deadline <= Link::own().now();
  i64 ready = 0;
  const int error = await({name, kDescriptors, deadline, Interruptible::kAlways}, [&] {
    // The spin detector's signal may interrupt the call.
    do {
      ready = count_ready();
    } while (ready == -EINTR);
    return ready != 0;
  });
  if (error == EINTR) return fail_with(EINTR);
  if (ready == 0 && has_zero_timeout) note_empty_poll(name, 0);
  return static_cast<int>(with_errno(ready));
}

int poll_until(pollfd* entries, nfds_t count, Time deadline, const sigset_t* mask) {
  return await_ready("poll", deadline, mask,
                     [&] { return raw_syscall(SYS_poll, entries, count, 0); });
}

int select_until(int count, std::array<fd_set*, 3> sets, Time deadline, const sigset_t* mask) {
  if (count < 0 || count > FD_SETSIZE) return fail_with(EINVAL);
  const std::size_t bytes = round_up<std::size_t>(static_cast<std::size_t>(count), 64) / 8;
  std::array<fd_set, 3> wanted{};
  const auto copy = [&](bool restores) {
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (sets[i] == nullptr) continue;
      std::memcpy(restores ? sets[i] : &wanted[i], restores ? &wanted[i] : sets[i], bytes);
    }
  };
  copy(false);
  return await_ready("select", deadline, mask, [&] {
    copy(true);
    timeval at_once{};
    return raw_syscall(SYS_select, count, sets[0], sets[1], sets[2], &at_once);
  });
}

}  // namespace

INTERPOSE(int, poll, pollfd* entries, nfds_t count, int milliseconds) {
  return poll_until(entries, count, deadline_after_ms(milliseconds), nullptr);
}

INTERPOSE(int, __poll_chk, pollfd* entries, nfds_t count, int milliseconds, size_t room) {
  if (count > room / sizeof(pollfd)) std::abort();
  return interposed_poll(entries, count, milliseconds);
}

INTERPOSE(int, ppoll, pollfd* entries, nfds_t count, const timespec* timeout,
          const sigset_t* mask) {
  return poll_until(entries, count, deadline_after(timeout), mask);
}

INTERPOSE(int, pselect, int count, fd_set* readable, fd_set* writable, fd_set* failed,
          const timespec* timeout, const sigset_t* mask) {
  return select_until(count, {readable, writable, failed}, deadline_after(timeout), mask);
}

INTERPOSE(int, select, int count, fd_set* readable, fd_set* writable, fd_set* failed,
          timeval* timeout) {
  if (timeout == nullptr) return select_until(count, {readable, writable, failed}, kForever, {});
  const timespec exact{timeout->tv_sec, timeout->tv_usec * 1000};
  const Time deadline = deadline_after(&exact);
  const int ready = select_until(count, {readable, writable, failed}, deadline, nullptr);
  const timespec left = to_timespec(std::max(deadline - Link::own().now(), Time{}));
  *timeout = {left.tv_sec, left.tv_nsec / 1000};
  return ready;
}

INTERPOSE(int, epoll_pwait, int set, epoll_event* events, int room, int milliseconds,
          const sigset_t* mask) {
  return await_ready("epoll_wait", deadline_after_ms(milliseconds), mask,
                     [&] { return raw_syscall(SYS_epoll_wait, set, events, room, 0); });
}

INTERPOSE(int, epoll_wait, int set, epoll_event* events, int room, int milliseconds) {
  return interposed_epoll_pwait(set, events, room, milliseconds, nullptr);
}

/// Notifies other threads, since one of them may be waiting on this epoll set.
INTERPOSE(int, epoll_ctl, int set, int operation, int descriptor, epoll_event* event) {
  const i64 result = raw_syscall(SYS_epoll_ctl, set, operation, descriptor, event);
  Link::own().notify_threads(kDescriptors);
  return static_cast<int>(with_errno(result));
}

}  // namespace qedsim::programs
