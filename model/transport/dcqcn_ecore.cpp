// The reaction point of the DCQCN paper (Zhu et al., SIGCOMM 2015): each CNP cuts the rate.
#include "model/transport/dcqcn.h"

namespace qedsim::transport {
namespace {

class EcoreDcqcn final : public Dcqcn {
 public:
  using Dcqcn::Dcqcn;

  [[nodiscard]] Cycle timer_due() const override { return std::min(alpha_due_, increase_due_); }

  void on_cnp(Cycle now) override {
    if (timer_due() == kNever) reset_alpha();
    set_target_to_current_rate();
    cut();
    update_alpha(true);
    bytes_ = 0;
    timer_stage_ = byte_stage_ = 0;
    alpha_due_ = now + cycles_in(settings().alpha_period_us);
    increase_due_ = now + cycles_in(settings().increase_period_us);
  }

  void on_timer(Cycle now) override {
    if (alpha_due_ <= now) {
      update_alpha(false);
      alpha_due_ =
          alpha_has_settled() ? kNever : alpha_due_ + cycles_in(settings().alpha_period_us);
    }
    if (increase_due_ <= now) {
      count_stage(timer_stage_);
      increase();
      increase_due_ =
          at_max_rate() ? kNever : increase_due_ + cycles_in(settings().increase_period_us);
    }
  }

  void on_sent(Cycle /*now*/, u32 wire_bytes) override {
    if (settings().byte_counter == 0 || at_max_rate()) return;
    if (wire_bytes < settings().byte_counter - bytes_) {
      bytes_ += wire_bytes;
      return;
    }
    bytes_ = 0;
    count_stage(byte_stage_);
    increase();
  }

 private:
  void increase() {
    // The paper's text and fluid model make F steps of fast recovery; its figure 7 makes one fewer.
    const u32 fast_steps = settings().fast_steps;
    const u32 lower = std::min(timer_stage_, byte_stage_);
    const u32 higher = std::max(timer_stage_, byte_stage_);
    if (lower > fast_steps) return raise(u64{lower - fast_steps} * settings().hyper_step);
    raise(higher > fast_steps ? settings().additive_step : 0);
  }

  Cycle alpha_due_ = kNever;
  Cycle increase_due_ = kNever;
  u32 bytes_ = 0;
  u16 timer_stage_ = 0;
  u16 byte_stage_ = 0;
};

const CongestionAlgorithm kEcoreAlgorithm("ecore", CongestionAlgorithm::factory_of<EcoreDcqcn>,
                                          hsi::LimiterData::kEcore);

}  // namespace
}  // namespace qedsim::transport
