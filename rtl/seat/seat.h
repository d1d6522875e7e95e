#pragma once

#include "model/kernel/clock_domain.h"
#include "rtl/seat/lockstep.h"
#include "rtl/seat/rules.h"
#include "rtl/seat/sleep_check.h"
#include "rtl/seat/twin_waves.h"
#include "rtl/seat/vectors.h"

namespace qedsim::rtl {

/// A seat runs a Core, usually a twin, in place of one block of a NIC. It clocks the core when a
/// token or a credit arrives, after a transfer, while the core is not idle, and at the core's
/// deadline.
class Seat final : public StandIn {
 public:
  struct Failure {
    Cycle cycle;
    Time time;
    std::string cause;
  };

  Seat(Block& block, const BlockKind& kind, std::unique_ptr<Core> core);

  void step(Cycle now) override;
  /// Call this when the run ends. `end` is the time, or `kForever` if no events were left.
  void finish(Time end);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Pinout& pinout() const { return pinout_; }
  [[nodiscard]] u64 cycles() const { return cycles_; }
  /// The number of transfers on each stream.
  [[nodiscard]] const std::vector<u64>& transfers() const { return transfers_; }
  /// After a failure, the seat stops clocking the core.
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

  // Optional checks and recorders. Each may be empty.
  std::unique_ptr<Lockstep> lockstep;
  Rules rules;
  std::optional<SleepCheck> sleep;
  std::unique_ptr<TwinWaves> waves;
  std::optional<VectorFile> vectors;

 private:
  struct Count {
    Counter* counter;
    u32 word;
  };

  /// Runs one cycle. Returns the next cycle in which the core must be clocked even if no input
  /// arrives.
  Cycle run_cycle(Cycle now);

  std::string path_;
  const Pinout& pinout_;
  std::unique_ptr<Core> core_;
  std::vector<std::unique_ptr<PortAdapter>> adapters_;
  std::vector<Count> counts_;
  Levels levels_;
  u64 cycles_ = 0;
  std::vector<u64> transfers_;
  std::optional<Failure> failure_;
};

}  // namespace qedsim::rtl
