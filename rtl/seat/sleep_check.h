#pragma once

#include "rtl/verilate/library.h"

namespace qedsim::rtl {

/// Holds a twin to its `idle_o`: until an input changes or its deadline comes, an idle block stays
/// idle and makes no transfer. Both calls throw a BlockFailure if it does otherwise.
class SleepCheck {
 public:
  /// `probed` may be null, and then only the cycles that are clocked anyway are checked.
  SleepCheck(const Pinout& pinout, TwinCore* probed) : pinout_(pinout), probed_(probed) {}

  /// The twin's clock has been stopped until `end`. Gives it the first of the edges that it has
  /// missed, which change nothing in a block that was truly idle.
  void probe_until(Cycle end);
  /// The twin has just been clocked.
  void follow(const Levels& levels);

 private:
  [[nodiscard]] Cycle deadline() const;
  void require_idle(const Levels& levels) const;

  const Pinout& pinout_;
  TwinCore* probed_;
  /// The last cycle, if the twin was idle in it; otherwise empty.
  Levels asleep_;
};

}  // namespace qedsim::rtl
