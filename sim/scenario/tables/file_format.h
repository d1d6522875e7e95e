#pragma once

#include "hal/base/types.h"

namespace qedsim {

/// The simulators whose topologies and flow lists are read as they are.
enum class FileFormat : u8 { kHpcc, kConweave, kHtsim, kSimai };

}  // namespace qedsim
