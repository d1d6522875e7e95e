// The stacks of the hosts' threads.
#pragma once

#include "hal/base/units.h"

namespace qedsim::sim {

/// The stack size that a user's code is guaranteed. The first `kThreadsWithLargeStacks` threads of
/// every run also get it.
inline constexpr u64 kLargeStackBytes = 512_KiB;
inline constexpr u64 kThreadsWithLargeStacks = 64;
/// The stack size of the other threads. The built-in drivers and workloads use a fraction of 64
/// KiB, but many times as much with ASan's red zones.
#ifdef __SANITIZE_ADDRESS__
inline constexpr u64 kSmallStackBytes = kLargeStackBytes;
#else
inline constexpr u64 kSmallStackBytes = 64_KiB;
#endif

/// SystemC ends each stack with a guard page. That costs two of the 65,530 memory mappings that
/// Linux allows a process by default, and SystemC aborts when they run out. So only this many
/// threads keep their guard page, and the others have a StackCanary.
inline constexpr u64 kThreadsWithGuardPages = 8192;

/// A known value at the low end of a stack, which an overflow overwrites.
class StackCanary {
 public:
  /// Replaces the calling thread's guard page. Construct it in the thread's outermost function.
  explicit StackCanary(u64 stack_bytes);

  /// Throws a std::logic_error after an overflow.
  void check() const;

 private:
  volatile u64* word_;
};

}  // namespace qedsim::sim
