// A congestion control algorithm that keeps the queueing delay near a target, in the manner of
// Swift (Kumar et al., SIGCOMM 2020).
#include "model/transport/controller.h"

namespace {

using namespace qedsim;
using transport::ratio;

class Delay final : public transport::Controller {
 public:
  /// These are the scenario's keys under `nic.delay`.
  struct Params : transport::ControllerParams {
    using ControllerParams::ControllerParams;
    Param<Duration> target{this, "target", 5us, {1ns, 1s}, "The queueing delay to aim for"};
    Param<Rate> rate_ai{this, "rate_ai", std::nullopt,
                        "The step up, once a round trip; by default 1/500 of the link's rate"};
  };

  Delay(const Params& params, const Link& link) : Controller(params, link), params_(params) {
    set_rate_and_window(link_rate());
  }

  void on_ack(const transport::Ack& ack) override {
    queueing_us_ = ratio(ack.rtt - base_rtt(), 1us);
    if (!round_.ends_with(ack)) return;
    round_.begin(ack);
    const Time limit = base_rtt() + *params_.target;
    if (ack.rtt <= limit) {
      set_rate_and_window(rate() + rate_or_share(params_.rate_ai, 1.0 / 500));
    } else {
      set_rate_and_window(rate() * std::max(0.5, ratio(limit, ack.rtt)));
    }
  }

 private:
  const Params& params_;
  transport::Round round_;
  Series queueing_us_{this, "queueing_us", 0};
};

const transport::ControllerKind<Delay> kDelay("delay");

}  // namespace
