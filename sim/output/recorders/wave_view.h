#pragma once

#include <span>
#include <string>

#include "hal/base/units.h"

namespace qedsim::sim {

/// A signal as it is declared in the VCD file.
struct ShownSignal {
  std::string path;
  unsigned width;
  bool is_text;
};

/// Returns a GTKWave save file that follows a request through the first few NICs, and opens on the
/// time from `from` to `to`. The file includes its own name, which makes GTKWave look for
/// `waves.vcd` in the same folder.
std::string request_view(std::span<const ShownSignal> signals, Time from, Time to);

}  // namespace qedsim::sim
