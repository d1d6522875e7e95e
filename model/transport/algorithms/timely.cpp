// TIMELY (Mittal et al., SIGCOMM 2015) follows the gradient of the RTT, once a round trip.
#include "model/transport/controller.h"

namespace qedsim::transport {
namespace {

class Timely final : public Controller {
 public:
  /// The defaults are those of the HPCC paper's ns-3 model.
  struct Params : ControllerParams {
    using ControllerParams::ControllerParams;
    Param<Fraction> weight{
        this, "weight", 0.875, {0, 1}, "The share of the latest change in the smoothed one"};
    Param<Fraction> beta{this, "beta", 0.8, {0, 1}, "The factor of each decrease"};
    Param<Duration> low{this, "low", 50us, {0ns, 1s}, "Below this RTT the rate always rises"};
    Param<Duration> high{this, "high", 500us, {1ns, 1s}, "Above this RTT the rate always falls"};
    Param<Duration> min_rtt{
        this, "min_rtt", 20us, {1ns, 1s}, "The gradient is the RTT's change over this"};
    Param<Rate> rate_ai{this,
                        "rate_ai",
                        std::nullopt,
                        {{1000}, 3200_gbps},
                        "The additive step; by default 1/1000 of the link's rate"};
    Param<Rate> rate_hai{this,
                         "rate_hai",
                         std::nullopt,
                         {{1000}, 3200_gbps},
                         "The step after five rises in a row; by default 1/200 of the link's rate"};

    void validate() const override {
      if (*low > *high) (high.is_given() ? high : low).refuse("low must not be above high");
    }
  };

  Timely(const Params& params, const Link& link) : Controller(params, link), params_(params) {}

  void on_ack(const Ack& ack) override {
    if (!round_.ends_with(ack)) return;
    if (round_.has_begun()) update(ack.rtt);
    round_.begin(ack);
    last_rtt_ = ack.rtt;
  }

 private:
  static constexpr u32 kRisesBeforeHyper = 5;

  void update(Time rtt) {
    const double weight = *params_.weight;
    gradient_ = (1 - weight) * *gradient_ + weight * ratio(rtt - last_rtt_, *params_.min_rtt);
    if (rtt > *params_.high) {
      decrease(1 - ratio(*params_.high, rtt));
    } else if (rtt < *params_.low || *gradient_ <= 0) {
      increase();
    } else {
      decrease(*gradient_);
    }
  }

  void increase() {
    set_rate(rate() + (rises_ < kRisesBeforeHyper ? rate_or_share(params_.rate_ai, 1.0 / 1000)
                                                  : rate_or_share(params_.rate_hai, 1.0 / 200)));
    rises_ = std::min(rises_ + 1, kRisesBeforeHyper);
  }

  void decrease(double excess) {
    set_rate(rate() * (1 - *params_.beta * excess));
    rises_ = 0;
  }

  const Params& params_;
  Round round_;
  Time last_rtt_{};
  u32 rises_ = 0;
  Series gradient_{this, "gradient", 0};
};

const ControllerKind<Timely> kTimely("timely");

}  // namespace
}  // namespace qedsim::transport
