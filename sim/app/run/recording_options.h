#pragma once

#include <optional>
#include <string_view>

#include "hal/base/units.h"

namespace qedsim::sim {

inline constexpr std::string_view kDigestFileName = "frames.json";

struct RecordingOptions {
  bool pcap = false;
  bool digest = false;
  bool timeline = false;
  bool report = false;
  /// The interval of the time series.
  std::optional<Time> series;
};

}  // namespace qedsim::sim
