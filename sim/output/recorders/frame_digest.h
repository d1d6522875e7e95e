#pragma once

#include <optional>

#include "hal/platform/ethernet.h"

namespace qedsim::sim {

/// Summarises the frames at one port as counts, times and CRCs.
class FrameDigest final : public platform::FrameTap {
 public:
  /// Frame contents and timestamps have separate CRCs, so that a comparison can tell which changed.
  /// Stored golden traces depend on how these CRCs are computed.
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
