// The file descriptors that are not what they seem.
#pragma once

#include "hal/base/types.h"

namespace qedsim::programs {

enum class Role : u8 {
  kOrdinary,
  kLink,
  // Unix sockets that stand for TCP sockets.
  kIpv4Socket,
  kIpv6Socket,
  // Files of the simulated kernel.
  kVerbs,
  kCm,
  kEvents,
};

[[nodiscard]] Role role_of(int descriptor);
/// False if the number is too large to be remembered.
bool set_role(int descriptor, Role role);

[[nodiscard]] inline bool is_device(int descriptor) { return role_of(descriptor) >= Role::kVerbs; }
[[nodiscard]] inline bool is_tcp(int descriptor) {
  return role_of(descriptor) == Role::kIpv4Socket || role_of(descriptor) == Role::kIpv6Socket;
}
[[nodiscard]] bool is_nonblocking(int descriptor);

/// TCP takes one write after the peer has closed, and a unix socket none. True the first time.
bool excuse_late_write(int descriptor);

void close_link(int socket);
void close_links_but(int socket);

}  // namespace qedsim::programs
