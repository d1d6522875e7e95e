#include "model/nic/port/tx_mac.h"

#include "hal/wire/net/traffic.h"

namespace qedsim::nic {
namespace {

u8 priority_of(const wire::Frame& frame) {
  return wire::priority_of(wire::traffic_class_of(frame.bytes()));
}

}  // namespace

TxMac::TxMac(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params)
    : Block(name, domain), latency_(clock().time_of(*params.latency)) {}

void TxMac::step(Cycle now) {
  if (!address.empty()) address_ = address.pop();
  if (!tags.empty()) tags_.push(tags.pop());
  if (cable_ == nullptr) {
    if (!in.empty()) transmit(take_in(), {});
    return;
  }

  const Time edge = clock().time_of(now);
  if (!peer_pauses.empty()) follow_peer(edge);
  if (!congestion.empty()) pause_.set_congested(congestion.pop());
  paused_ = pause_.paused(edge);
  if (*paused_ != announced_ && pauses.has_credit()) pauses.push(announced_ = *paused_);
  if (*paused_ != 0) {
    wake_at(clock().cycle_at(pause_.next_expiry(edge)));
    put_aside();
  }

  // Starting within the cycle in which the wire falls free keeps the rate exact.
  if (now >= clock().cycle_containing(wire_free_)) {
    const Time start = std::max(wire_free_, edge);
    if (pause_.frame_due() <= edge) {
      if (pause_.congested() != 0) ++pfc_pauses_;
      transmit({pause_.take_frame(address_, start, cable_->rate())}, start);
    } else if (has_frame()) {
      transmit(take_frame(), start);
    }
  }

  const Cycle free = std::max(now + 1, clock().cycle_containing(wire_free_));
  if (has_frame()) wake_at(free);
  if (*paused_ == 0 && announced_ == 0 && !has_waiting(~in.bit())) let_tokens_wait();
  if (pause_.frame_due() != kForever) {
    wake_at(std::max(free, clock().cycle_at(pause_.frame_due())));
  }
}

void TxMac::follow_peer(Time now) {
  if (const std::optional<wire::PauseTimes> times = peer_pauses.pop()) {
    pause_.on_peer_frame(*times, now, cable_->rate());
  } else {
    pause_.restart(now);
  }
}

TxMac::Outgoing TxMac::take_in() {
  Outgoing outgoing{in.pop()};
  if (!tags_.empty() && tags_.front().frame == frames_taken_)
    outgoing.departure = tags_.pop().departure;
  ++frames_taken_;
  return outgoing;
}

void TxMac::put_aside() {
  if (in.empty() || may_send(in)) return;
  const u8 priority = priority_of(in.front());
  Aside& aside = aside_[priority];
  if (aside.bytes + in.front().size() > kAsideBytes) return;
  aside.bytes += in.front().size();
  aside.frames.push(take_in());
  has_aside_ |= transport::bit_of(priority);
}

bool TxMac::may_send(const Input<wire::Frame>& port) const {
  if (port.empty()) return false;
  return *paused_ == 0 || (*paused_ & transport::bit_of(priority_of(port.front()))) == 0;
}

bool TxMac::has_frame() { return may_send(in) || may_send(cnps) || (has_aside_ & ~*paused_) != 0; }

/// Frames that were put aside go before newer ones, which keeps each priority in order.
TxMac::Outgoing TxMac::take_frame() {
  if (may_send(cnps)) return {cnps.pop()};
  const auto resumed = static_cast<u8>(has_aside_ & ~*paused_);
  if (resumed == 0) return take_in();
  const unsigned priority = arbiter_.pick(resumed);
  Aside& aside = aside_[priority];
  aside.bytes -= aside.frames.front().frame.size();
  if (aside.bytes == 0) has_aside_ ^= transport::bit_of(priority);
  return aside.frames.pop();
}

void TxMac::sample(SeriesSink& sink, Time now) {
  sink.total(*this, Metric::kPausedFraction, static_cast<u64>(pause_.time_paused(now).count()));
  sink.total(*this, Metric::kPauses, *pfc_pauses_);
}

void TxMac::list_waits(std::vector<Wait>& waits) const {
  for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
    if ((*paused_ & transport::bit_of(priority)) == 0) continue;
    waits.push_back({fmt::format("is paused by its peer on priority {}, with {} frames put aside",
                                 priority, aside_[priority].frames.size())});
  }
}

void TxMac::transmit(Outgoing outgoing, Time start) {
  wire::Frame& frame = outgoing.frame;
  if (cable_ == nullptr) {
    ++dropped_no_cable_;
  } else {
    frame.pad_to(wire::kMinFrameBytes);
    wire_free_ = start + cable_->rate().time_for(wire::bytes_on_wire(frame.size()));
    if (is_traced()) last_frame_ = FrameSummary::of_frame(frame, domain());
    ++frames_;
    bytes_ += frame.size();
    if (tap_ != nullptr) tap_->sent(frame, start + latency_);
    cable_->carry(std::move(frame), wire_free_ + latency_);
  }
  // The requester takes one on every cycle, so there is always credit.
  if (outgoing.departure) departures.push(*outgoing.departure, clock().cycle_at(wire_free_));
}

/// The frame that waits is the oldest of the lowest priority with frames put aside, or else the one
/// at the input.
void TxMac::show_state(Fields& field) const {
  field("", last_frame_);
  wire::Frame waiting = in.empty() ? wire::Frame() : in.front();
  if (has_aside_ != 0) {
    waiting = aside_[static_cast<u32>(std::countr_zero(has_aside_))].frames.front().frame;
  }
  WaitsFor reason = WaitsFor::kNothing;
  if (waiting) {
    const bool is_paused = (*paused_ & transport::bit_of(priority_of(waiting))) != 0;
    reason = is_paused ? WaitsFor::kPause : WaitsFor::kWire;
  }
  u32 put_aside = 0;
  for (const Aside& aside : aside_) put_aside += aside.frames.size();
  field("put_aside", put_aside);
  field.within("waiting", [&] {
    show_wait(field, reason);
    show_frame(field, waiting);
  });
}

}  // namespace qedsim::nic
