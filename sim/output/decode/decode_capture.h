#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "hal/base/types.h"

namespace qedsim::sim {

struct DecodeTotals {
  u64 frames = 0;
  u64 bad_checksums = 0;
  u64 undecoded = 0;
};

/// Gives `print` one line per frame of a file that a CaptureReader takes.
DecodeTotals decode_capture(const std::filesystem::path& path,
                            const std::function<void(const std::string&)>& print);

}  // namespace qedsim::sim
