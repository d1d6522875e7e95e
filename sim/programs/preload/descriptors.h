// Tracks the file descriptors that this library emulates, or reserves for itself.
#pragma once

#include "hal/base/types.h"

namespace qedsim::programs {

enum class Role : u8 {
  kOrdinary,
  /// A thread's socket to the simulator.
  kLink,
  // Unix sockets that emulate TCP sockets.
  kIpv4Socket,
  kIpv6Socket,
  // Files of the simulated kernel.
  kVerbs,
  kCm,
  kEvents,
};

[[nodiscard]] Role role_of(int descriptor);
/// Returns false if the descriptor is outside the range that is tracked.
bool set_role(int descriptor, Role role);

[[nodiscard]] inline bool is_device(int descriptor) { return role_of(descriptor) >= Role::kVerbs; }
[[nodiscard]] inline bool is_tcp(int descriptor) {
  return role_of(descriptor) == Role::kIpv4Socket || role_of(descriptor) == Role::kIpv6Socket;
}
[[nodiscard]] bool is_nonblocking(int descriptor);

/// TCP accepts one write after the peer has closed, but a unix socket accepts none. To emulate TCP,
/// this returns true the first time that it is called for a descriptor.
bool allow_write_after_close(int descriptor);

void close_link(int socket);
void close_links_but(int socket);

}  // namespace qedsim::programs
