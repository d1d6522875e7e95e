#pragma once

#include "hal/base/types.h"

namespace qedsim::batch {

/// How a run ended, in order of severity. A batch's outcome is the most severe among its runs.
enum class Outcome : u8 {
  kPassed,
  kNotRun,
  kFailed,
  kWallLimit,
  kKilled,  ///< Killed from outside, by the OOM killer, Slurm or a user.
  kBadInput,
  kCrashed,
  kInterrupted,
};

}  // namespace qedsim::batch
