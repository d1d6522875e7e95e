#pragma once

#include "hal/platform/ethernet.h"
#include "sim/fabric/layout.h"

namespace qedsim::sim {

/// One direction of one link. It belongs to the rank that simulates its sender.
class Strand final : public platform::Cable {
 public:
  struct End {
    u32 node;
    std::string name;  ///< As in a scenario: `a.nic0`, or `sw0`.
  };

  /// `far_end` is null if the strand is another rank's.
  Strand(End from, End to, const FabricLayout::Link& link, platform::EthernetPort* far_end)
      : from_(std::move(from)),
        to_(std::move(to)),
        rate_(link.rate),
        delay_(link.delay),
        far_end_(far_end) {}

  [[nodiscard]] const End& from() const { return from_; }
  [[nodiscard]] const End& to() const { return to_; }
  [[nodiscard]] bool is_own() const { return far_end_ != nullptr; }
  [[nodiscard]] BitRate rate() const override { return rate_; }
  [[nodiscard]] Time delay() const override { return delay_; }
  void carry(wire::Frame frame, Time sent) override {
    far_end_->receive(std::move(frame), sent + delay_);
  }

  /// Sends all frames to `middle` instead. Returns the port to which `middle` must forward them.
  platform::EthernetPort& divert(platform::EthernetPort& middle) {
    return *std::exchange(far_end_, &middle);
  }

 private:
  End from_;
  End to_;
  BitRate rate_;
  Time delay_;
  platform::EthernetPort* far_end_;
};

}  // namespace qedsim::sim
