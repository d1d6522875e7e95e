// The C library makes some system calls for itself, where nothing can be interposed: for stdio, for
// `pclose`, and for its own locks. When one blocks, the check for spins finds the thread in it.
#pragma once

#include <ucontext.h>

namespace qedsim::programs {

/// `registers` are those of a thread that is about to make a system call, or to restart one. If
/// that would block, this waits in its place, and returns true.
bool await_blocked_call(const greg_t* registers);

}  // namespace qedsim::programs
