#pragma once

#include <optional>

#include "hal/base/types.h"

namespace qedsim {

/// Alternative ways to schedule the same model. No option may change any output, and tests check
/// that.
struct KernelOptions {
  bool run_ahead = true;
  bool step_every_cycle = false;
  /// Steps the blocks of each cycle in an order drawn from this seed.
  std::optional<u64> shuffle_seed;
};

}  // namespace qedsim
