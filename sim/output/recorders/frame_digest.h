#pragma once

#include <optional>

#include "hal/platform/ethernet.h"

namespace qedsim::sim {

/// Sums up the frames at one port in a few numbers.
class FrameDigest final : public platform::FrameTap {
 public:
  /// Bytes and times have a CRC each, so that a comparison can tell which of the two has changed.
  /// Stored golden traces depend on how they are computed.
  struct Direction {
    void add(const wire::Frame& frame, Time time);

    u64 frames = 0;
    std::optional<Time> first;
    std::optional<Time> last;
    u64 content = 0;
    u64 timing = 0;
  };

  void sent(const wire::Frame& frame, Time time) override { outward.add(frame, time); }
  void received(const wire::Frame& frame, Time time) override { inward.add(frame, time); }

  Direction outward;
  Direction inward;
};

}  // namespace qedsim::sim
