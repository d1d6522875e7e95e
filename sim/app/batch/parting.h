#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hal/base/units.h"

namespace qedsim::batch {

/// The first frame at which two captures differ, in its bytes or in its time.
struct Parting {
  /// From 1, as Wireshark and `decode` count.
  u64 frame;
  /// The earlier of the two, in nanoseconds.
  i64 time;
  /// How they differ, and then a line for each.
  std::string text;
};

/// Empty if they are the same. Throws an InputError if either is no capture.
std::optional<Parting> find_parting(const std::filesystem::path& one,
                                    const std::filesystem::path& other);

}  // namespace qedsim::batch
