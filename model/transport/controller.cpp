#include "model/transport/controller.h"

#include <algorithm>
#include <cmath>

namespace qedsim::transport {
namespace {

std::vector<const AnyControllerKind*>& controller_kinds() {
  static std::vector<const AnyControllerKind*> kinds;
  return kinds;
}

}  // namespace

Controller::Controller(const ControllerParams& params, const Link& link)
    : link_rate_(static_cast<double>(link.rate.bits_per_second)),
      base_rtt_(link.base_rtt),
      min_rate_(std::min(rate_or_share(params.min_rate, 0.01), link_rate_)),
      rate_(link_rate_) {}

double Controller::rate_or_share(const Param<Rate>& key, double share) const {
  return key.has_value() ? static_cast<double>(key->bits_per_second) : share * link_rate_;
}

void Controller::set_rate(double bits_per_second) {
  // `fmax` also turns a NaN into the floor.
  rate_ = std::min(std::fmax(bits_per_second, min_rate_), link_rate_);
}

void Controller::set_rate_and_window(double bits_per_second) {
  set_rate(bits_per_second);
  set_window(static_cast<u64>(rate_ / 8 * ratio(base_rtt_, 1s)));
}

AnyControllerKind::AnyControllerKind(std::string name, Signals signals)
    : name_(std::move(name)), signals_(signals) {
  auto& kinds = controller_kinds();
  kinds.insert(std::ranges::upper_bound(kinds, name_, {}, &AnyControllerKind::name), this);
}

const std::vector<const AnyControllerKind*>& AnyControllerKind::all() { return controller_kinds(); }

}  // namespace qedsim::transport
