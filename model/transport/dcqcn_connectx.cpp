// DCQCN as ConnectX-4 and the ns-3 RDMA models implement it: a CNP only sets flags, which periodic
// timers act on. There is no byte counter.
#include <utility>

#include "model/transport/dcqcn.h"

namespace qedsim::transport {
namespace {

class ConnectxDcqcn final : public Dcqcn {
 public:
  using Dcqcn::Dcqcn;

  [[nodiscard]] Cycle timer_due() const override {
    return std::min({alpha_due_, decrease_due_, increase_due_});
  }

  void on_cnp(Cycle now) override {
    const bool is_first = timer_due() == kNever;
    if (is_first) reset_alpha();
    alpha_flag_ = !is_first;
    decrease_flag_ = true;
    if (alpha_due_ != kNever) return;
    alpha_due_ = now + cycles_in(settings().alpha_period_us);
    decrease_due_ = now + cycles_in(settings().decrease_period_us);
  }

  void on_timer(Cycle now) override {
    if (alpha_due_ <= now) {
      update_alpha(std::exchange(alpha_flag_, false));
      alpha_due_ += cycles_in(settings().alpha_period_us);
    }
    if (decrease_due_ <= now) {
      if (std::exchange(decrease_flag_, false)) decrease(now);
      decrease_due_ += cycles_in(settings().decrease_period_us);
    }
    if (increase_due_ <= now) increase();
    // The alpha timer and the decrease timer stop together, so they keep their relative phase for
    // as long as either is needed.
    if (alpha_has_settled() && !alpha_flag_ && !decrease_flag_) alpha_due_ = decrease_due_ = kNever;
  }

 private:
  void decrease(Cycle now) {
    // Consecutive cuts, with no increase between them, keep the target from the first cut.
    if (stage_ != 0) set_target_to_current_rate();
    cut();
    stage_ = 0;
    increase_due_ = now + cycles_in(settings().increase_period_us);
  }

  void increase() {
    if (stage_ < settings().fast_steps) {
      raise(0);
    } else {
      raise(stage_ == settings().fast_steps ? settings().additive_step : settings().hyper_step);
    }
    count_stage(stage_);
    increase_due_ =
        at_max_rate() ? kNever : increase_due_ + cycles_in(settings().increase_period_us);
  }

  Cycle alpha_due_ = kNever;
  Cycle decrease_due_ = kNever;
  Cycle increase_due_ = kNever;
  u16 stage_ = 0;
  /// Each flag is true if a CNP has arrived since the timer of the same name last expired.
  bool alpha_flag_ = false;
  bool decrease_flag_ = false;
};

const CongestionAlgorithm kConnectxAlgorithm("connectx",
                                             CongestionAlgorithm::factory_of<ConnectxDcqcn>,
                                             hsi::LimiterData::kConnectx);

}  // namespace
}  // namespace qedsim::transport
