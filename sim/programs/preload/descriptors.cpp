#include "sim/programs/preload/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "sim/programs/preload/link.h"
#include "sim/programs/preload/traps.h"

namespace qedsim::programs {
namespace {

struct Description {
  Role role;
  bool has_written_after_close;
};
std::array<Description, 65536> descriptions;
/// Every descriptor from this number up is ordinary.
int descriptions_used = 0;

void release(int descriptor) {
  if (role_of(descriptor) == Role::kVerbs) forget_doorbells(descriptor);
  if (is_device(descriptor)) Link::own().call({.call = Call::kClose, .descriptor = descriptor});
  set_role(descriptor, Role::kOrdinary);
}

int copy_role(int original, int copy) {
  if (is_tcp(original)) set_role(copy, role_of(original));
  return copy;
}

}  // namespace

Role role_of(int descriptor) {
  if (descriptor < 0 || descriptor >= descriptions_used) return Role::kOrdinary;
  return descriptions[static_cast<std::size_t>(descriptor)].role;
}

bool set_role(int descriptor, Role role) {
  if (descriptor < 0 || std::cmp_greater_equal(descriptor, descriptions.size())) return false;
  descriptions[static_cast<std::size_t>(descriptor)] = {role};
  descriptions_used = std::max(descriptions_used, descriptor + 1);
  return true;
}

bool is_nonblocking(int descriptor) {
  return (raw_syscall(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK) != 0;
}

bool allow_write_after_close(int descriptor) {
  return !std::exchange(descriptions[static_cast<std::size_t>(descriptor)].has_written_after_close,
                        true);
}

void close_link(int socket) {
  set_role(socket, Role::kOrdinary);
  raw_syscall(SYS_close, socket);
}

void close_links_but(int socket) {
  for (int other = 0; other < descriptions_used; ++other) {
    if (other != socket && role_of(other) == Role::kLink) close_link(other);
  }
}

INTERPOSE(int, close, int descriptor) {
  Link& link = Link::own();
  if (role_of(descriptor) == Role::kLink) return fail_with(EBADF);
  release(descriptor);
  const i64 result = raw_syscall(SYS_close, descriptor);
  if (result == 0) link.notify_threads(kDescriptors);
  return static_cast<int>(with_errno(result));
}

INTERPOSE(int, close_range, unsigned first, unsigned last, int flags) {
  Link::own();
  auto next = static_cast<int>(std::min<unsigned>(first, descriptions.size()));
  for (; next < descriptions_used && std::cmp_less_equal(next, last); ++next) {
    if (flags == 0) {
      interposed_close(next);
    } else if (role_of(next) != Role::kLink) {
      raw_syscall(SYS_close_range, next, next, flags);
    }
  }
  first = std::max(first, static_cast<unsigned>(next));
  return first > last ? 0 : REAL(close_range)(first, last, flags);
}

INTERPOSE(void, closefrom, int first) {
  interposed_close_range(static_cast<unsigned>(first), ~0U, 0);
}

INTERPOSE(int, dup, int original) { return copy_role(original, REAL(dup)(original)); }

INTERPOSE(int, dup3, int original, int copy, int flags) {
  if (role_of(copy) == Role::kLink) return unsupported("dup2 onto a reserved number", EBUSY);
  if (REAL(dup3)(original, copy, flags) < 0) return -1;
  release(copy);
  Link::own().notify_threads(kDescriptors);
  return copy_role(original, copy);
}

INTERPOSE(int, dup2, int original, int copy) {
  return original == copy ? REAL(dup2)(original, copy) : interposed_dup3(original, copy, 0);
}

}  // namespace qedsim::programs
