#pragma once

#include "model/kernel/clock_domain.h"

namespace qedsim {

/// A clock domain that SystemC never runs. Its owner sets the cycle, and steps a block by hand.
class ManualDomain final : public ClockDomain {
 public:
  ManualDomain(const sc_core::sc_module_name& name, const CoreClock& clock)
      : ClockDomain(name, nullptr, {}, clock) {}

  /// Prepares to step `cycle`, which must be after the last cycle stepped. Until `step`, ports
  /// behave as on the preceding cycle.
  void approach(Cycle cycle) {
    while (calendar_.next() < cycle) calendar_.take(calendar_.next());
    now_ = cycle - 1;
  }

  /// Steps the block on the cycle given to `approach`. Ports then behave as on the following cycle.
  /// Returns the next cycle that any block has requested.
  Cycle step(Block& block) {
    calendar_.take(++now_);
    block.run(now_);
    ++now_;
    return calendar_.next();
  }

 private:
  Time run_until(Time /*horizon*/) override { return kForever; }
};

}  // namespace qedsim
