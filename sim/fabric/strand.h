#pragma once

#include <string>

#include "hal/platform/ethernet.h"

namespace qedsim::sim {

/// One direction of one link. Its ends are named as in a scenario: `a.nic0`, or `sw0`.
class Strand final : public platform::Cable {
 public:
  Strand(std::string from, std::string to, BitRate rate, Time delay,
         platform::EthernetPort& far_end)
      : from_(std::move(from)),
        to_(std::move(to)),
        rate_(rate),
        delay_(delay),
        far_end_(&far_end) {}

  [[nodiscard]] const std::string& from() const { return from_; }
  [[nodiscard]] const std::string& to() const { return to_; }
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
  std::string from_;
  std::string to_;
  BitRate rate_;
  Time delay_;
  platform::EthernetPort* far_end_;
};

}  // namespace qedsim::sim
