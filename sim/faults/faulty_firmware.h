#pragma once

#include <deque>

#include "model/kernel/clock_domain.h"
#include "sim/faults/picker.h"
#include "sim/host/firmware_socket.h"

namespace qedsim::sim {

/// Wraps one NIC's firmware, and fails or delays the ramrods that rules pick.
class FaultyFirmware final : private platform::StormFirmware {
 public:
  FaultyFirmware(FirmwareSocket& socket, const ClockDomain& nic)
      : nic_(nic), firmware_(socket.divert(*this)) {}

  void add_rule(FaultTally& tally, u64 seed) { pickers_.emplace_back(tally, seed, nic_.path()); }

 private:
  platform::StormStep start(const platform::StormJob& job) override;
  platform::StormStep resume(platform::StormOutcome outcome) override;
  platform::ManagementFirmware& management() override { return firmware_.management(); }

  const ClockDomain& nic_;
  platform::StormFirmware& firmware_;
  std::deque<Picker> pickers_;
};

}  // namespace qedsim::sim
