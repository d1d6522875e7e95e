#pragma once

#include <utility>

#include "hal/platform/storm.h"

namespace qedsim::sim {

/// Connects a NIC to its firmware through a pointer, so that a fault injector can be inserted
/// between them later.
class FirmwareSocket final : public platform::StormFirmware {
 public:
  explicit FirmwareSocket(platform::StormFirmware& firmware) : firmware_(&firmware) {}

  platform::StormStep start(const platform::StormJob& job) override {
    return firmware_->start(job);
  }
  platform::StormStep resume(platform::StormOutcome outcome) override {
    return firmware_->resume(std::move(outcome));
  }
  platform::ManagementFirmware& management() override { return firmware_->management(); }

  /// Sends all jobs to `middle` instead. Returns the firmware to which `middle` must forward them.
  platform::StormFirmware& divert(platform::StormFirmware& middle) {
    return *std::exchange(firmware_, &middle);
  }

 private:
  platform::StormFirmware* firmware_;
};

}  // namespace qedsim::sim
