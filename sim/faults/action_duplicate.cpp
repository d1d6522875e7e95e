#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// The frame arrives twice.
class Duplicate final : public FaultRule {
 public:
  void apply(FaultTarget& target) const override { target.copies = 2; }
};

const auto kDuplicateAction = FaultAction::of<Duplicate>("duplicate");

}  // namespace
}  // namespace qedsim::sim
