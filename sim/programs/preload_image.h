#pragma once

#include "hal/base/types.h"

namespace qedsim::programs {

/// The shared object that is built from `preload/`. Empty where programs are not supported.
ByteView preload_image();

}  // namespace qedsim::programs
