// The stacks of the hosts' threads.
#pragma once

#include "hal/base/units.h"

namespace qedsim::sim {

/// What a user's code is promised, and what the first threads of every run get.
inline constexpr u64 kLargeStackBytes = 512_KiB;
inline constexpr u64 kThreadsWithLargeStacks = 64;
/// For the other threads. Our own drivers and workloads need a fraction of it, but many times as
/// much with ASan's red zones.
#ifdef __SANITIZE_ADDRESS__
inline constexpr u64 kSmallStackBytes = kLargeStackBytes;
#else
inline constexpr u64 kSmallStackBytes = 64_KiB;
#endif

/// SystemC ends each stack with a page that faults. That costs two of the 65,530 mappings which
/// Linux allows a process by default, and SystemC aborts when they run out. So only this many
/// threads keep that page, and the others have a StackCanary.
inline constexpr u64 kThreadsWithGuardPages = 8192;

/// A word at the far end of a stack, which an overflow destroys.
class StackCanary {
 public:
  /// Takes the place of the calling thread's guard page. Make it in the thread's first function.
  explicit StackCanary(u64 stack_bytes);

  /// Throws a std::logic_error after an overflow.
  void check() const;

 private:
  volatile u64* word_;
};

}  // namespace qedsim::sim
