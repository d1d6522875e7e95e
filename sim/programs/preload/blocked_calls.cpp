#include "sim/programs/preload/blocked_calls.h"

#include <linux/futex.h>
#include <poll.h>
#include <sys/wait.h>

#include "sim/programs/preload/descriptors.h"
#include "sim/programs/preload/waiting.h"

namespace qedsim::programs {
namespace {

/// Waits in simulated time until `is_ready()`. Returns whether it had to wait.
template <class Condition>
bool wait_if_not_ready(const char* name, Causes causes, Condition is_ready) {
  if (is_ready()) return false;
  // The thread's earlier reads and writes bypassed this library too, and may have made descriptors
  // ready for other threads.
  Link::own().notify_threads(kDescriptors);
  await({name, causes, kForever, Interruptible::kNever, false}, is_ready);
  return true;
}

bool await_descriptor(const char* name, int descriptor, short events) {
  return !is_nonblocking(descriptor) && wait_if_not_ready(name, kDescriptors, [&] {
    pollfd entry{descriptor, events};
    return raw_syscall(SYS_poll, &entry, 1, 0) > 0;
  });
}

bool await_exit_of(greg_t child, greg_t options) {
  return child > 0 && options == 0 && wait_if_not_ready("pclose", kSignals, [&] {
           siginfo_t info{};
           return raw_syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
                  info.si_pid != 0;
         });
}

/// The matching FUTEX_WAKE cannot be intercepted, so the wait is treated as a spin on memory.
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
