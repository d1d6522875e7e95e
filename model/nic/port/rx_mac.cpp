#include "model/nic/port/rx_mac.h"

#include "hal/hsi/limits.h"
#include "hal/wire/net/traffic.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {
namespace {

transport::Priorities priority_bit_of(const wire::Frame& frame) {
  return transport::bit_of(wire::priority_of(wire::traffic_class_of(frame.bytes())));
}

}  // namespace

RxMac::RxMac(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain),
      params_(params),
      latency_(clock().time_of(*params.latency)),
      threshold_(*params.buffer / 2) {}

void RxMac::fit_to(const platform::Cable& cable, Time reaction) {
  constexpr u32 kLowestThreshold = 4_KiB;
  const u64 headroom =
      wire::pause_headroom(cable.rate(), cable.delay() + (latency_ + reaction) / 2,
                           wire::ethernet_mtu_for(wire::RoceMode::kV2Ipv6, hsi::kMaxPathMtu));
  lossless_bytes_ = headroom + kLowestThreshold;
  if (lossless_bytes_ > *params_.buffer) return;
  threshold_ = std::min(threshold_, static_cast<u32>(*params_.buffer - headroom));
}

void RxMac::receive(wire::Frame frame, Time arrival) {
  wire_.deliver(std::move(frame), arrival + latency_);
}

void RxMac::step(Cycle /*now*/) {
  if (!wire_.empty() && peer_pauses.has_credit()) take_from_wire();
  if (!buffer_.empty() && out.has_credit()) {
    buffered_ = *buffered_ - buffer_.front().size();
    out.push(buffer_.pop());
    if (!buffer_.empty()) wake_next();
  }
  signal_congestion();
}

void RxMac::take_from_wire() {
  if (!wire_.front()) {
    wire_.pop();
    return peer_pauses.push(std::nullopt);
  }
  if (tap_ != nullptr) tap_->received(wire_.front(), wire_.arrival() - latency_);
  wire::Frame frame = wire_.pop();
  if (is_traced()) last_frame_ = FrameSummary::of_frame(frame, domain());
  ++frames_;
  bytes_ += frame.size();
  if (const auto times = wire::parse_pfc(frame.bytes())) {
    peer_pauses.push(times);
  } else if (*buffered_ + frame.size() > *params_.buffer) {
    report_overflow(frame);
  } else {
    buffered_ = *buffered_ + frame.size();
    if (to_pause_ != 0) to_pause_ |= priority_bit_of(frame);
    buffer_.push(std::move(frame));
  }
}

void RxMac::report_overflow(const wire::Frame& frame) {
  ++dropped_overflow_;
  log(LogLevel::kDebug, "buffer full; a frame of {} bytes is lost", frame.size());
  if (*params_.pfc && *dropped_overflow_ == 1 && lossless_bytes_ > *params_.buffer) {
    log(LogLevel::kWarning,
        "frames are lost although PFC is on: this link needs a nic.rx_mac.buffer of {} bytes",
        lossless_bytes_);
  }
}

/// The pause ends at three quarters of the threshold.
void RxMac::signal_congestion() {
  if (*buffered_ <= threshold_ / 4 * 3) {
    to_pause_ = 0;
  } else if (to_pause_ == 0 && *params_.pfc && *buffered_ > threshold_) {
    for (u32 i = 0; i < buffer_.size(); ++i) to_pause_ |= priority_bit_of(buffer_[i]);
  }
  if (to_pause_ == *congested_ || !congestion.has_credit()) return;
  congested_ = to_pause_;
  congestion.push(to_pause_);
}

void RxMac::show_state(Fields& field) const {
  field("", last_frame_);
  field.within("waiting", [&] {
    show_wait(field, buffer_.empty() ? WaitsFor::kNothing : WaitsFor::kCredit);
    show_frame(field, buffer_.empty() ? wire::Frame() : buffer_.front());
    field("count", buffer_.size());
  });
}

}  // namespace qedsim::nic
