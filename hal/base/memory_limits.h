// How much memory this process may use.
#pragma once

#include <optional>

#include "hal/base/types.h"

namespace qedsim {

struct MemoryLimits {
  /// They are read once.
  static const MemoryLimits& of_process();

  /// For what is touched: the machine's memory, or less in a container or a batch job.
  u64 resident_bytes;
  /// For all that is allocated, touched or not: `ulimit -v` or `ulimit -d`.
  std::optional<u64> address_space_bytes;
};

/// From now on, an allocation that fails ends the process with a message and `status`. Unwinding
/// is no alternative: destructors allocate, and SystemC turns what it catches into a report.
void exit_when_out_of_memory(int status);

}  // namespace qedsim
