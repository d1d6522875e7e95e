#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// The NIC receives and acknowledges the message, but the driver discards it.
class Ignore final : public FaultRule {
 public:
  [[nodiscard]] bool applies_to_links() const override { return false; }
  [[nodiscard]] bool applies_to_messages() const override { return true; }
  void apply(FaultTarget& target) const override { target.copies = 0; }
};

const auto kIgnoreAction = FaultAction::of<Ignore>("ignore");

}  // namespace
}  // namespace qedsim::sim
