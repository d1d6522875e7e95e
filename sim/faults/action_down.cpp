#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Takes the link down. Both ends lose the carrier, and every frame is lost until the link is up.
class Down final : public FaultRule {
 public:
  [[nodiscard]] bool cuts_link() const override { return true; }
  void apply(FaultTarget& target) const override { target.copies = 0; }
};

const auto kDownAction = FaultAction::of<Down>("down");

}  // namespace
}  // namespace qedsim::sim
