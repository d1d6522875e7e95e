// How much memory this process may use.
#pragma once

#include <optional>

#include "hal/base/types.h"

namespace qedsim {

struct MemoryLimits {
  /// The limits are read at the first call, and then cached.
  static MemoryLimits& of_process();

  /// The limit on resident memory: the machine's RAM, or less in a container or a batch job.
  u64 resident_bytes;
  /// The limit on all allocated memory, resident or not: `ulimit -v` or `ulimit -d`.
  std::optional<u64> address_space_bytes;

  /// The run is spread over so many processes, and over at most so many machines.
  u32 ranks = 1;
  u32 machines = 1;
};

/// After this call, a failed allocation ends the process with a message and `status`. Throwing
/// `std::bad_alloc` would not work: destructors allocate, and SystemC turns the exceptions that it
/// catches into reports.
void exit_when_out_of_memory(int status);

}  // namespace qedsim
