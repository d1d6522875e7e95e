#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Delays a frame or a ramrod. Later frames overtake a delayed frame. Later ramrods wait for a
/// delayed ramrod, as they would on a single processor.
class Delay final : public FaultRule {
 public:
  Param<Duration> by{this, "by", std::nullopt, {1ns, 1h}, "The length of the delay; required"};

  void validate() const override {
    FaultRule::validate();
    if (!by.has_value()) by.refuse("is required for a delay");
  }
  [[nodiscard]] bool applies_to_ramrods() const override { return true; }
  void apply(FaultTarget& target) const override { target.delay = *by; }
};

const auto kDelayAction = FaultAction::of<Delay>("delay");

}  // namespace
}  // namespace qedsim::sim
