// How much memory this process may use.
#pragma once

#include <optional>

#include "hal/base/types.h"

namespace qedsim {

struct MemoryLimits {
  /// The limits are read at the first call, and then cached.
  static const MemoryLimits& of_process();

  /// The limit on resident memory: the machine's RAM, or less in a container or a batch job.
  u64 resident_bytes;
  /// The limit on all allocated memory, resident or not: `ulimit -v` or `ulimit -d`.
  std::optional<u64> address_space_bytes;
};

/// After this call, a failed allocation ends the process with a message and `status`. Throwing
/// `std::bad_alloc` would not work: destructors allocate, and SystemC turns the exceptions that it
/// catches into reports.
void exit_when_out_of_memory(int status);

}  // namespace qedsim
