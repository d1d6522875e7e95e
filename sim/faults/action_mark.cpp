#include "hal/wire/net/ecn.h"
#include "sim/faults/rule.h"

namespace qedsim::sim {
namespace {

/// Sets Congestion Experienced, as a switch would, but whether or not the sender asked for ECN.
class Mark final : public FaultRule {
 public:
  [[nodiscard]] bool can_strike(ByteView frame) const override {
    const auto link = wire::parse_link_layer(frame);
    return link && wire::parse_network_layer(*link);
  }
  void strike(Victim& victim) const override {
    victim.frame = wire::marked_congested(victim.frame);
    victim.marked = true;
  }
};

const auto kMarkAction = FaultAction::of<Mark>("mark");

}  // namespace
}  // namespace qedsim::sim
