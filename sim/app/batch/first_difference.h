#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hal/base/units.h"

namespace qedsim::batch {

/// The first frame at which two captures differ, in its bytes or in its time.
struct FirstDifference {
  /// The frame's number, counted from 1 as in Wireshark and `decode`.
  u64 frame;
  /// The earlier of the two frames' timestamps, in nanoseconds.
  i64 time;
  /// A line that says how the frames differ, followed by each frame decoded on a line.
  std::string text;
};

/// Returns nothing if the captures match. Throws an InputError if either file is not a capture.
std::optional<FirstDifference> find_first_difference(const std::filesystem::path& one,
                                                     const std::filesystem::path& other);

}  // namespace qedsim::batch
