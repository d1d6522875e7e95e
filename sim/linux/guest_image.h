#pragma once

#include "hal/base/types.h"

namespace qedsim::uml {

/// The static program that is built from `guest/`. Empty where Linux hosts are not supported.
ByteView guest_image();

}  // namespace qedsim::uml
