#pragma once

#include <span>
#include <string>

#include "hal/base/units.h"

namespace qedsim::sim {

/// A signal as a VCD file has it.
struct ShownSignal {
  std::string path;
  unsigned width;
  bool is_text;
};

/// A GTKWave save file that follows a request through the first few NICs, and opens on the time
/// from `from` to `to`. Naming itself makes GTKWave look for `waves.vcd` beside it.
std::string request_view(std::span<const ShownSignal> signals, Time from, Time to);

}  // namespace qedsim::sim
