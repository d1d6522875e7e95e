#include "model/nic/queues/rate_limiter.h"

namespace qedsim::nic {
namespace {

constexpr u32 kbps(BitRate rate) { return static_cast<u32>(rate.bits_per_second / 1000); }

}  // namespace

RateLimiter::RateLimiter(const sc_core::sc_module_name& name, ClockDomain& domain,
                         const Params& params, u32 limiters, BitRate port_rate)
    : Block(name, domain),
      params_(params),
      unpaced_rate_(kbps(port_rate)),
      ticks_per_byte_at_one_kbps_(divide_up(8 * clock().frequency().hertz * kTicksPerCycle, 1000)),
      limiters_(limiters) {
  configure(hsi::kUnpaced);
}

void RateLimiter::step(Cycle now) {
  if (!settings.empty()) configure(settings.pop());
  if (next_timer_ <= now) serve_timer(now);
  if (!cnps.empty()) on_cnp(now, wrap(cnps.pop()));
  if (!charges.empty()) {
    const Charge charge = charges.pop();
    on_charge(now, wrap(charge.limiter), charge.wire_bytes);
  }
  release(now);
}

void RateLimiter::configure(hsi::LimiterData data) {
  data.max_rate = std::clamp(data.max_rate, 1U, kbps(*params_.max_rate));
  data.min_rate = std::clamp(data.min_rate, 1U, data.max_rate);
  settings_ = data;
  algorithm_ = data.react_to_cnps ? transport::CongestionAlgorithm::find(data.algorithm) : nullptr;
  for (Limiter& limiter : limiters_) limiter = {nullptr, data.max_rate, limiter.paid_until};
  reacting_.clear();
  next_timer_ = kNever;
}

void RateLimiter::serve_timer(Cycle now) {
  const u8 index =
      *std::ranges::find_if(reacting_, [&](u8 one) { return limiters_[one].timer_due <= now; });
  limiters_[index].point->on_timer(now);
  follow(index);
  if (next_timer_ <= now) wake_next();
}

void RateLimiter::on_cnp(Cycle now, u8 index) {
  if (algorithm_ == nullptr) return;
  auto& point = limiters_[index].point;
  if (!point) {
    point = algorithm_->make(settings_, clock());
    reacting_.insert(std::ranges::lower_bound(reacting_, index), index);
  }
  point->on_cnp(now);
  ++received_cnps_;
  follow(index);
}

void RateLimiter::on_charge(Cycle now, u8 index, u32 wire_bytes) {
  Limiter& limiter = limiters_[index];
  if (limiter.rate < unpaced_rate_) {
    const Cycle earliest = now - std::min<Cycle>(now, *params_.catch_up);
    limiter.paid_until = std::max(limiter.paid_until, earliest * kTicksPerCycle) +
                         divide_up(wire_bytes * ticks_per_byte_at_one_kbps_, limiter.rate);
    if (limiter.paid_until > now * kTicksPerCycle) ++delays_;
  }
  if (limiter.point) limiter.point->on_sent(now, wire_bytes);
  const auto place = std::ranges::lower_bound(held_, index);
  if (place == held_.end() || *place != index) held_.insert(place, index);
  charged_bytes_ += wire_bytes;
  follow(index);
}

void RateLimiter::release(Cycle now) {
  auto released = held_.end();
  Cycle next = kNever;
  for (auto held = held_.begin(); held != held_.end(); ++held) {
    const Limiter& limiter = limiters_[*held];
    const Cycle due = divide_up(limiter.paid_until, kTicksPerCycle);
    if (due > now || released != held_.end()) {
      next = std::min(next, std::max(due, now + 1));
    } else if (releases.has_credit()) {
      releases.push({*held, limiter.rate < unpaced_rate_});
      released = held;
    }
  }
  if (released != held_.end()) held_.erase(released);
  wake_at(next);
}

void RateLimiter::follow(u8 index) {
  Limiter& limiter = limiters_[index];
  if (const transport::ReactionPoint* point = limiter.point.get()) {
    const u32 rate = std::clamp(point->rate(), settings_.min_rate, settings_.max_rate);
    if (rate > limiter.rate) ++increases_;
    if (rate < limiter.rate) {
      ++cuts_;
      log(LogLevel::kDebug, "limiter {} cut to {} kb/s", index, rate);
    }
    limiter.rate = rate;
    if (const Cycle due = point->timer_due(); std::exchange(limiter.timer_due, due) != due) {
      next_timer_ = kNever;
      for (const u8 one : reacting_) next_timer_ = std::min(next_timer_, limiters_[one].timer_due);
      wake_at(std::max(next_timer_, now() + 1));
    }
  }
  show(index, {limiter.rate,
               limiter.point ? limiter.point->alpha() : transport::ReactionPoint::kAlphaOne});
}

void RateLimiter::show(u8 index, Reading reading) {
  limiter_ = index;
  rate_ = reading.rate;
  alpha_ = reading.alpha;
  readings_[index] = reading;
  shown_since_sample_[index] = true;
}

void RateLimiter::sample(SeriesSink& sink, Time /*now*/) {
  for (u32 index = 0; shown_since_sample_.any(); shown_since_sample_[index++] = false) {
    if (!shown_since_sample_[index]) continue;
    const auto [rate, alpha] = readings_[index];
    const std::string object = fmt::format("limiter{}", index);
    sink.reading(*this, object, "rate_gbps", static_cast<double>(u64{rate} * 1000) / 1e9);
    sink.reading(*this, object, "alpha",
                 static_cast<double>(alpha) / transport::ReactionPoint::kAlphaOne);
  }
}

}  // namespace qedsim::nic
