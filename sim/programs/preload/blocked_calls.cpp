#include "sim/programs/preload/blocked_calls.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/wait.h>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

template <class Condition>
bool await_unless(const char* name, Causes causes, Condition is_ready) {
  if (is_ready()) return false;
  // What it has read and written on its way here was not seen either.
  Link::own().announce(kDescriptors);
  await({name, causes, kForever, Interruptible::kNever, false}, is_ready);
  return true;
}

bool await_descriptor(const char* name, int descriptor, short events) {
  return !is_nonblocking(descriptor) && await_unless(name, kDescriptors, [&] {
    pollfd entry{descriptor, events};
    return kernel(SYS_poll, &entry, 1, 0) > 0;
  });
}

bool await_exit_of(greg_t child, greg_t options) {
  return child > 0 && options == 0 && await_unless("pclose", kSignals, [&] {
           siginfo_t info{};
           return kernel(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
                  info.si_pid != 0;
         });
}

/// Its waker cannot be seen, so this is as good as a loop on memory.
bool await_futex(const u32* word, int operation, u32 value) {
  const int command = operation & FUTEX_CMD_MASK;
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || *word != value) return false;
  park_spinning_thread();
  return true;
}

}  // namespace

bool await_blocked_call(const greg_t* registers) {
  const greg_t first = registers[REG_RDI];
  switch (registers[REG_RAX]) {
    case SYS_read: return await_descriptor("read", static_cast<int>(first), POLLIN);
    case SYS_write: return await_descriptor("write", static_cast<int>(first), POLLOUT);
    case SYS_wait4: return await_exit_of(static_cast<int>(first), registers[REG_RDX]);
    case SYS_futex:
      return await_futex(std::bit_cast<const u32*>(first), static_cast<int>(registers[REG_RSI]),
                         static_cast<u32>(registers[REG_RDX]));
    default: return false;
  }
}

}  // namespace qedsim::programs
