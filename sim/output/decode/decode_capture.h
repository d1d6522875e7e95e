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

/// Calls `print` with one line for each frame of a pcap or pcapng file.
DecodeTotals decode_capture(const std::filesystem::path& path,
                            const std::function<void(const std::string&)>& print);

}  // namespace qedsim::sim
