// DCTCP (Alizadeh et al., SIGCOMM 2010) cuts in proportion to the share of packets that are marked.
// As in the HPCC paper, it has no slow start.
#include "model/transport/controller.h"

namespace qedsim::transport {
namespace {

class Dctcp final : public Controller {
 public:
  struct Params : ControllerParams {
    using ControllerParams::ControllerParams;
    Param<Fraction> g{this, "g", 1.0 / 16, {0, 1}, "Alpha's gain"};
    Param<Rate> rate_ai{
        this, "rate_ai", 615_mbps, {{1000}, 3200_gbps}, "The step up, once a round trip"};
  };

  Dctcp(const Params& params, const Link& link) : Controller(params, link), params_(params) {
    set_rate_and_window(link_rate());
  }

  void on_ack(const Ack& ack) override {
    ++acks_;
    if (ack.marked) ++marks_;
    const bool ends_round = round_.ends_with(ack);
    if (ends_round) end_round(ack);

    // Marks on what was sent before a cut say nothing about the new rate.
    if (!since_cut_.ends_with(ack)) return;
    if (ack.marked) {
      set_rate_and_window(rate() * (1 - *alpha_ / 2));
      since_cut_.begin(ack);
    } else if (ends_round) {
      set_rate_and_window(rate() + static_cast<double>(params_.rate_ai->bits_per_second));
    }
  }

 private:
  void end_round(const Ack& ack) {
    if (round_.has_begun()) alpha_ = (1 - *params_.g) * *alpha_ + *params_.g * marks_ / acks_;
    acks_ = marks_ = 0;
    round_.begin(ack);
  }

  const Params& params_;
  Round round_;
  Round since_cut_;
  u32 acks_ = 0;
  u32 marks_ = 0;
  Series alpha_{this, "alpha", 1};
};

const ControllerKind<Dctcp> kDctcp("dctcp", {.marks = true, .mark_above_per_gbps = 3000});

}  // namespace
}  // namespace qedsim::transport
