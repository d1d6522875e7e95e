#pragma once

#include "hal/base/types.h"

namespace qedsim::batch {

/// How a run has ended. A batch ends as the last of these that any of its runs has.
enum class Outcome : u8 {
  kPassed,
  kNotRun,
  kFailed,
  kWallLimit,
  kKilled,  ///< By somebody else: the kernel for want of memory, Slurm or a person.
  kBadInput,
  kCrashed,
  kInterrupted,
};

}  // namespace qedsim::batch
