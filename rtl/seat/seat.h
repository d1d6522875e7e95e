#pragma once

#include "model/kernel/clock_domain.h"
#include "rtl/seat/lockstep.h"
#include "rtl/seat/rules.h"
#include "rtl/seat/sleep_check.h"
#include "rtl/seat/twin_waves.h"
#include "rtl/seat/vectors.h"

namespace qedsim::rtl {

/// Puts a core in the place of one block of a NIC. It clocks the core when a token or a credit
/// comes, after a transfer, while the core is not idle, and at its deadline.
class Seat final : public StandIn {
 public:
  struct Failure {
    Cycle cycle;
    std::string cause;
  };

  Seat(Block& block, const BlockKind& kind, std::unique_ptr<Core> core);

  void step(Cycle now) override;
  /// The run is over: at `end`, or at `kNever` if nothing was left that could happen.
  void finish(Cycle end);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Pinout& pinout() const { return pinout_; }
  [[nodiscard]] u64 cycles() const { return cycles_; }
  /// For each stream.
  [[nodiscard]] const std::vector<u64>& transfers() const { return transfers_; }
  /// Once it has failed, the seat does nothing more.
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

  // Each of these may be empty.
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

  /// Returns the next cycle on which it must be clocked, whatever comes.
  Cycle clock(Cycle now);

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
