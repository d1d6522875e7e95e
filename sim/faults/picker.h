#pragma once

#include "sim/faults/tally.h"

namespace qedsim::sim {

/// The state of one rule at one place: a direction of a link, a NIC or a host. It tracks when the
/// rule is active there, and picks the matches on which the rule fires.
class Picker {
 public:
  Picker(FaultTally& tally, u64 seed, std::string_view place);

  [[nodiscard]] const FaultRule& rule() const { return tally_.rule(); }
  [[nodiscard]] FaultTally& tally() const { return tally_; }

  /// Whether the rule is still waiting for the frame that `after` names.
  [[nodiscard]] bool awaits_trigger() const { return from_ == kForever; }
  [[nodiscard]] bool is_active(Time now) const { return now >= from_ && now < until_; }
  void activate(Time from);

  /// Counts a match, and returns whether `nth`, `every` or `probability` selects it.
  bool picks(Time now);
  /// Counts a firing, applies the rule's action and returns the result.
  FaultTarget fire(wire::Frame frame, Time now);

 private:
  FaultTally& tally_;
  std::string place_;
  Random random_;
  std::vector<u64> sorted_nth_;
  Time from_ = kForever;
  Time until_ = kForever;
  u64 matches_ = 0;
};

}  // namespace qedsim::sim
