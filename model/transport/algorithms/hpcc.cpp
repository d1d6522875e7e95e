// HPCC (Li et al., SIGCOMM 2019) works out the load of the busiest link from the switches'
// telemetry, and scales the rate so that this load meets a target.
#include <map>

#include "model/transport/controller.h"

namespace qedsim::transport {
namespace {

class Hpcc final : public Controller {
 public:
  struct Params : ControllerParams {
    using ControllerParams::ControllerParams;
    Param<Fraction> target{this, "target", 0.95, {0.01, 1}, "The load that a link should have"};
    Param<Rate> rate_ai{this,
                        "rate_ai",
                        std::nullopt,
                        {{1000}, 3200_gbps},
                        "The additive step; by default 1/2500 of the link's rate"};
  };

  Hpcc(const Params& params, const Link& link)
      : Controller(params, link),
        target_(*params.target),
        step_(rate_or_share(params.rate_ai, 1.0 / 2500)),
        reference_(link_rate()) {
    set_rate_and_window(link_rate());
  }

  void on_ack(const Ack& ack) override {
    if (!round_.has_begun()) round_.begin(ack);
    if (!measure(ack)) return;
    // The reference moves only once a round trip, or one queue would be answered many times.
    set_rate_and_window(reference_ * target_ / *load_ + step_);
    if (!round_.ends_with(ack)) return;
    reference_ = rate();
    round_.begin(ack);
  }

 private:
  /// A QP has several paths if the switches balance by packet or by flowlet.
  static constexpr std::size_t kMostPaths = 64;

  struct Sighting {
    Time when;
    std::vector<wire::Hop> hops;
  };

  /// Returns false if the ACK cannot be compared with an earlier one of its path.
  bool measure(const Ack& ack) {
    if (paths_.size() == kMostPaths && !paths_.contains(ack.path)) paths_.erase(paths_.begin());
    Sighting& last = paths_[ack.path];
    const bool compares = !ack.hops.empty() && last.hops.size() == ack.hops.size() &&
                          ack.now - last.when < wire::Hop::kLongestInterval;
    if (compares) average_in(ack, last.hops);
    last.when = ack.now;
    last.hops.assign(ack.hops.begin(), ack.hops.end());
    return compares;
  }

  void average_in(const Ack& ack, std::span<const wire::Hop> before) {
    double highest = 0;
    Time interval{};
    for (std::size_t i = 0; i < before.size(); ++i) {
      const wire::Hop& hop = ack.hops[i];
      const Time elapsed = hop.time_since(before[i]);
      if (elapsed <= Time{} || hop.rate() == BitRate{}) continue;
      const u32 queue = std::min(hop.queue_bytes(), before[i].queue_bytes());
      const double load = ratio(hop.rate().time_for(hop.bytes_since(before[i])), elapsed) +
                          ratio(hop.rate().time_for(queue), base_rtt());
      if (load > highest) std::tie(highest, interval) = std::pair(load, elapsed);
    }
    // The intervals of different paths overlap, so each has only its share of the weight.
    const double weight =
        std::min(1.0, ratio(interval, base_rtt()) / static_cast<double>(paths_.size()));
    load_ = (1 - weight) * *load_ + weight * highest;
  }

  double target_;
  double step_;
  double reference_;
  Round round_;
  std::map<u32, Sighting> paths_;
  Series load_{this, "load", 1};
};

const ControllerKind<Hpcc> kHpcc("hpcc", {.telemetry = true});

}  // namespace
}  // namespace qedsim::transport
