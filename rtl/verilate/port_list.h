// Checks the ports of a Verilated module against the pins that its block must have.
#pragma once

#include "rtl/pins/pinout.h"

namespace qedsim::rtl {

/// Returns the text of `pins.inc`, which connects the shim to the model that `header` declares.
/// Throws an InputError that lists every port that is missing, unknown, or of the wrong width or
/// direction.
std::string pin_glue(const Pinout& pinout, const std::string& header);

}  // namespace qedsim::rtl
