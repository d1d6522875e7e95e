#include "hal/wire/net/ecn.h"
#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Sets Congestion Experienced, as a switch would, even if the frame is not ECN-capable.
class Mark final : public FaultRule {
 public:
  [[nodiscard]] bool can_affect(ByteView frame) const override {
    const auto link = wire::parse_link_layer(frame);
    return link && wire::parse_network_layer(*link);
  }
  void apply(FaultTarget& target) const override {
    target.frame = wire::marked_congested(target.frame);
    target.marked = true;
  }
};

const auto kMarkAction = FaultAction::of<Mark>("mark");

}  // namespace
}  // namespace qedsim::sim
