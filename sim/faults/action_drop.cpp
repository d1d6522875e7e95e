#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// The frame is lost.
class Drop final : public FaultRule {
 public:
  void apply(FaultTarget& target) const override { target.copies = 0; }
};

const auto kDropAction = FaultAction::of<Drop>("drop");

}  // namespace
}  // namespace qedsim::sim
