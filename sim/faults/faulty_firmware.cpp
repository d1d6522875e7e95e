#include "sim/faults/faulty_firmware.h"

namespace qedsim::sim {
namespace {

platform::StormStep refusal_of(const hsi::Ramrod& ramrod) {
  return {1, platform::Finish{hsi::completion_of(ramrod, hsi::FirmwareResult::kInjectedFault)}};
}

}  // namespace

platform::StormStep FaultyFirmware::start(const platform::StormJob& job) {
  const auto* ramrod = std::get_if<hsi::Ramrod>(&job);
  const Time now = nic_.local_time();
  Picker* winner = nullptr;
  for (Picker& picker : pickers_) {
    const bool matches = ramrod != nullptr && ramrod->id() == *picker.rule().ramrod;
    if (matches && picker.is_active(now) && picker.picks(now) && winner == nullptr) {
      winner = &picker;
    }
  }
  if (winner == nullptr) return firmware_.start(job);

  const FaultTarget target = winner->fire({}, now);
  nic_.log(LogLevel::kInfo, "fault {}: {} ramrod {} for cid {}", *winner->rule().name,
           *winner->rule().action, name_of(ramrod->id()), ramrod->cid);
  platform::StormStep step = target.copies == 0 ? refusal_of(*ramrod) : firmware_.start(job);
  step.cycles += nic_.clock().cycle_at(target.delay);
  return step;
}

platform::StormStep FaultyFirmware::resume(platform::StormOutcome outcome) {
  return firmware_.resume(std::move(outcome));
}

}  // namespace qedsim::sim
