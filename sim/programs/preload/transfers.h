// Emulates blocking I/O on real descriptors. The call is made non-blocking. If it would block, the
// thread waits in simulated time and tries again.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {

/// Returns the deadline that the socket's `option`, SO_RCVTIMEO or SO_SNDTIMEO, sets for a call.
Time timeout_of(int descriptor, int option);

/// Runs `attempt` with O_NONBLOCK set. No other thread runs meanwhile, so none sees the flag.
template <class Attempt>
ssize_t without_blocking(int descriptor, Attempt attempt) {
  const i64 flags = raw_syscall(SYS_fcntl, descriptor, F_GETFL);
  if (flags >= 0) raw_syscall(SYS_fcntl, descriptor, F_SETFL, flags | O_NONBLOCK);
  const ssize_t result = attempt();
  if (flags >= 0) raw_syscall(SYS_fcntl, descriptor, F_SETFL, flags);
  return result;
}

struct Transfer {
  const char* name;
  int descriptor;
  int timeout_option;
  int flags = 0;  ///< The flags of `send` or `recv`.

  [[nodiscard]] bool may_block() const {
    return (flags & MSG_DONTWAIT) == 0 && !is_nonblocking(descriptor);
  }

  /// Runs `attempt` as a blocking call, unless the descriptor or the flags ask for a non-blocking
  /// one.
  template <class Attempt>
  ssize_t operator()(Attempt attempt) const {
    ssize_t result = 0;
    const int former_errno = errno;
    const auto has_ended = [&] {
      errno = former_errno;
      result = without_blocking(descriptor, attempt);
      return result >= 0 || errno != EAGAIN;
    };
    if (!has_ended()) {
      if (!may_block()) {
        note_empty_poll(name, static_cast<u64>(descriptor));
        return fail_with(EAGAIN);
      }
      const Wait wait{name, kDescriptors, timeout_of(descriptor, timeout_option)};
      const int error = await(wait, has_ended);
      if (error != 0) return fail_with(error == EINTR ? EINTR : EAGAIN);
    }
    if (result > 0) Link::own().notify_threads(kDescriptors);
    return result;
  }
};

}  // namespace qedsim::programs
