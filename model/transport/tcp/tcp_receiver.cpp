#include "model/transport/tcp/tcp_receiver.h"

namespace qedsim::transport {

TcpReceiver::TcpReceiver(const TcpSettings& settings, TcpCounters& counters)
    : counters_(counters),
      capacity_(std::max(settings.receive_window, 1U)),
      out_of_order_buffers_(settings.out_of_order_buffers),
      ack_delay_(settings.ack_delay),
      awaits_confirmation_(settings.awaits_confirmation) {}

void TcpReceiver::open(u32 mss, u32 largest_window) {
  largest_window_ = largest_window;
  capacity_ = std::min(capacity_, largest_window);
  min_window_growth_ = std::clamp(capacity_ / 2, 1U, mss);
  window_end_ = stream_.next() + capacity_;
}

bool TcpReceiver::accepts(i64 first, u32 length) const {
  return first + std::max(length, 1U) > static_cast<i64>(ack_position()) &&
         first <= static_cast<i64>(stream_.next() + window());
}

void TcpReceiver::receive(u64 position, Slice bytes, bool fin, Time now) {
  // These bytes have already arrived and await confirmation. Send an ACK of what is confirmed.
  if (position + bytes.size + (fin ? 1 : 0) <= stream_.next()) return owe_ack();
  const u64 room = window_end_ - std::min(window_end_, position);
  const bool overruns = bytes.size > room;
  const bool is_in_order = position <= stream_.next();
  const bool had_gap = stream_.has_gap();
  if (overruns) bytes.size = static_cast<u32>(room);

  const u64 end = position + bytes.size;
  if (bytes.size != 0 && !is_in_order) {
    const bool has_room = stream_.waiting() < out_of_order_buffers_;
    ++(has_room ? counters_.out_of_order : counters_.out_of_order_overflows);
    if (!has_room) bytes.size = 0;
  }
  if (bytes.size != 0) stream_.add(position, std::move(bytes));
  if (fin && !overruns) stream_.add_fin(end);

  // Acknowledge at once around a gap, and otherwise every second segment (RFC 5681, 4.2).
  duplicates_owed_ = is_in_order ? 0 : duplicates_owed_ + 1;
  if (!is_in_order) return;
  if (had_gap || overruns || fin || deadline_ != kForever || ack_delay_ == Time{}) {
    owe_ack_for_all();
  } else {
    deadline_ = now + ack_delay_;
  }
}

void TcpReceiver::owe_ack_for_all() {
  deadline_ = kForever;
  if (unconfirmed() == 0) return owe_ack();
  if (deferred_acks_.empty() || deferred_acks_.back() != stream_.next())
    deferred_acks_.push(stream_.next());
}

void TcpReceiver::confirm(u32 bytes) {
  confirmed_ += bytes;
  while (!deferred_acks_.empty() && deferred_acks_.front() <= ack_position()) {
    deferred_acks_.pop();
    owe_ack();
  }
  schedule_window_update();
}

void TcpReceiver::ask_again(u64 position) {
  // Send one ACK of that position, then the three duplicates that trigger a fast retransmit (RFC
  // 5681, 3.2).
  retransmit_acks_owed_ = 1 + 3;
  retransmit_position_ = position;
}

u64 TcpReceiver::growth() const {
  const u64 possible = capacity_ - std::max<u64>(stream_.readable(), unconfirmed());
  return possible >= window() + min_window_growth_ ? possible - window() : 0;
}

Slice TcpReceiver::read(u32 limit) {
  Slice bytes = stream_.read(limit);
  schedule_window_update();
  return bytes;
}

/// Schedules a window update, but only if the window would at least double. Until then, the window
/// that the sender knows is not about to stall it.
void TcpReceiver::schedule_window_update() {
  // An ACK of only part of what has arrived would look like a further loss (RFC 6582, 3.2).
  if (!deferred_acks_.empty()) return;
  if (const u64 more = growth(); more != 0 && more >= window() && !stream_.has_ended()) owe_ack();
}

TcpReceiver::Ack TcpReceiver::peek_ack() const {
  return {ack_position(), static_cast<u32>(window() + unconfirmed())};
}

TcpReceiver::Ack TcpReceiver::take_ack() {
  // An ACK that changed the window would not count as a duplicate, so a duplicate keeps the window.
  const bool is_duplicate = owes_duplicate() && last_ack_sent_ == ack_position();
  if (is_requesting_retransmit()) {
    --retransmit_acks_owed_;
  } else if (is_duplicate || (owes_duplicate() && !owes_ack_)) {
    --duplicates_owed_;
  }
  if (!is_duplicate) {
    window_end_ = stream_.next() + window() + growth();
    owes_ack_ = false;
  }
  last_ack_sent_ = ack_position();
  next_at_last_ack_ = stream_.next();
  if (unconfirmed() == 0) deadline_ = kForever;
  return peek_ack();
}

}  // namespace qedsim::transport
