#pragma once

#include "rtl/verilate/library.h"

namespace qedsim::rtl {

/// Checks a twin's `idle_o`: until an input changes or its deadline arrives, an idle block must
/// stay idle and make no transfer. `probe_until` and `follow` throw a BlockFailure otherwise.
class SleepCheck {
 public:
  /// If `probed` is null, no extra edges are applied, and only normally clocked cycles are checked.
  SleepCheck(const Pinout& pinout, TwinCore* probed) : pinout_(pinout), probed_(probed) {}

  /// Call this when the twin's clock has been stopped until `end`. Applies the first of the skipped
  /// edges, which change nothing in a block that was really idle.
  void probe_until(Cycle end);
  /// Call this after each clock of the twin.
  void follow(const Levels& levels);

 private:
  [[nodiscard]] Cycle deadline() const;
  void require_idle(const Levels& levels) const;

  const Pinout& pinout_;
  TwinCore* probed_;
  /// The pin values of the last cycle if the twin was idle in it; otherwise empty.
  Levels asleep_;
};

}  // namespace qedsim::rtl
