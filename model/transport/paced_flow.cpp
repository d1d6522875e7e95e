#include "model/transport/paced_flow.h"

namespace qedsim::transport {

bool PacedFlow::window_is_full() const {
  if (!controller_ || !controller_->window()) return false;
  return in_flight() != 0 && in_flight() >= *controller_->window();
}

Time PacedFlow::next_send() const {
  if (!controller_) return {};
  if (!window_is_full()) return paid_until();
  // A round trip through long queues is no sign of a loss.
  const Time silence = std::max(patience_ * settings_.link.base_rtt, 2 * rtt_);
  return std::max(paid_until(), last_activity_ + silence);
}

u64 PacedFlow::burst() const {
  if (!controller_) return ~u64{0};
  if (rate() < settings_.link.rate || window_is_full()) return 0;
  return controller_->window().value_or(~u64{0}) - in_flight();
}

void PacedFlow::on_demand(Time now) {
  if (!controller_ || in_flight() != 0) return;
  if (now - std::max(last_activity_, paid_until()) >= settings_.idle_restart) controller_.reset();
}

void PacedFlow::on_sent(Time now, u32 half, u32 sequence) {
  const u32 bytes = (sequence - static_cast<u32>(halves_[half].sent)) & wire::Probe::kSequenceMask;
  if (bytes == 0) return;
  if (controller_) {
    if (window_is_full()) patience_ = std::min(2 * patience_, kLongestPatience);
    last_start_ = std::max(paid_until(), now - kCatchUp);
  } else {
    controller_ = settings_.kind.make(settings_.params, settings_.link);
    last_start_ = now - kCatchUp;
  }
  halves_[half].sent += bytes;
  last_bytes_ = bytes;
  last_activity_ = now;
}

bool PacedFlow::on_feedback(Time now, const Feedback& feedback) {
  Count& half = halves_[feedback.probe.from_responder ? 0 : 1];
  const u32 age =
      (static_cast<u32>(half.sent) - feedback.probe.sequence) & wire::Probe::kSequenceMask;
  if (!controller_ || age >= half.sent || age > wire::Probe::kSequenceMask / 2) return false;

  // Packets before this one have been received, lost or overtaken, and no longer hold the window.
  const u64 sequence = half.sent - age;
  half.acknowledged = std::max(half.acknowledged, sequence);
  rtt_ = Time{1ns} * i64{static_cast<u32>(now / 1ns) - feedback.probe.time_ns};
  last_activity_ = now;
  patience_ = kFirstPatience;
  controller_->on_ack({.now = now,
                       .rtt = rtt_,
                       .marked = feedback.marked,
                       .acknowledged = acknowledged() - (half.acknowledged - sequence),
                       .sent = sent(),
                       .hops = feedback.hops,
                       .path = feedback.path});
  return true;
}

}  // namespace qedsim::transport
