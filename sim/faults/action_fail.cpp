#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// The firmware refuses the ramrod, and does none of its work.
class Fail final : public FaultRule {
 public:
  [[nodiscard]] bool applies_to_links() const override { return false; }
  [[nodiscard]] bool applies_to_ramrods() const override { return true; }
  void apply(FaultTarget& target) const override { target.copies = 0; }
};

const auto kFailAction = FaultAction::of<Fail>("fail");

}  // namespace
}  // namespace qedsim::sim
