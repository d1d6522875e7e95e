#pragma once

#include <memory>

#include "hal/base/types.h"

namespace qedsim::sim {

struct FreeZeroedBytes {
  void operator()(u8* bytes) const;

  u64 size;
};

using ZeroedBytes = std::unique_ptr<u8, FreeZeroedBytes>;

/// Returns zeroed memory, or null if there is none. Unless it is small, its pages exist only from
/// their first use. A driver uses little of most rings and tables that it allocates.
ZeroedBytes allocate_zeroed(u64 size);

}  // namespace qedsim::sim
