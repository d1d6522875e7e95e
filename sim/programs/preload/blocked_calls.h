// The C library makes some system calls internally, where they cannot be interposed: for stdio, for
// `pclose`, and for its own locks. If such a call blocks, the spin detector's timer (see spins.h)
// interrupts it.
#pragma once

#include <ucontext.h>

namespace qedsim::programs {

/// `registers` are those of a thread that is about to make or restart a system call. If the call
/// would block, this waits in simulated time instead, and returns true.
bool await_blocked_call(const greg_t* registers);

}  // namespace qedsim::programs
