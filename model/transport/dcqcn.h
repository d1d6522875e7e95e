// What the two variants of DCQCN's reaction point share, in integer arithmetic.
#pragma once

#include "model/transport/congestion.h"

namespace qedsim::transport {

/// A CNP that arrives while all timers are stopped is treated like the first CNP: alpha restarts
/// from 1.
class Dcqcn : public ReactionPoint {
 public:
  explicit Dcqcn(const Settings& settings)
      : settings_(settings), rate_(settings.max_rate), target_(settings.max_rate) {}

  [[nodiscard]] u32 rate() const final { return rate_; }
  [[nodiscard]] u32 alpha() const final { return alpha_; }

 protected:
  static void count_stage(u16& stage) {
    if (stage != 0xffff) ++stage;
  }

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool at_max_rate() const { return rate_ == settings_.max_rate; }
  [[nodiscard]] bool alpha_has_settled() const { return alpha_ == 0 || settings_.gain == 0; }

  void reset_alpha() { alpha_ = kAlphaOne; }

  /// alpha = (1 - g) alpha, plus g if `congested`. Rounded down, so that it reaches 0.
  void update_alpha(bool congested) {
    constexpr u32 kGainOne = 1U << 16;
    alpha_ = static_cast<u32>(u64{alpha_} * (kGainOne - settings_.gain) / kGainOne);
    if (congested) alpha_ += settings_.gain * (kAlphaOne / kGainOne);
  }

  void set_target_to_current_rate() { target_ = rate_; }

  /// Rc = Rc (1 - alpha / 2).
  void cut() {
    const auto amount = static_cast<u32>(u64{rate_} * alpha_ / (u64{2} * kAlphaOne));
    rate_ = std::max(rate_ - amount, settings_.min_rate);
  }

  /// Rt += `step`; Rc = (Rt + Rc) / 2. Rounded up, so that the rate Rc reaches the target Rt.
  void raise(u64 step) {
    target_ = static_cast<u32>(std::min<u64>(target_ + step, settings_.max_rate));
    rate_ = static_cast<u32>(divide_up(u64{target_} + rate_, 2));
  }

 private:
  const Settings& settings_;
  u32 rate_;
  u32 target_;
  u32 alpha_ = kAlphaOne;
};

}  // namespace qedsim::transport
