#include "sim/drivers/smc/stream.h"

namespace qedsim::smc {
namespace {

using wire::smc::Cdc;
using wire::smc::Cursor;

/// A CDC message follows at most this many bytes, so that the peer can read while more is written.
constexpr u32 kLongestTransmission = 64 * 1024;

Cursor cursor_at(u64 place, u32 size) {
  return {static_cast<u16>(place / size), static_cast<u32>(place % size)};
}

/// Returns the stream position of `cursor`, or `known` if the cursor lies before `known`.
u64 advanced_to(u64 known, Cursor cursor, u32 size) {
  const Cursor from = cursor_at(known, size);
  const auto wraps = static_cast<std::int16_t>(cursor.wraps - from.wraps);
  const i64 distance = i64{wraps} * size + cursor.offset - from.offset;
  return known + static_cast<u64>(std::max<i64>(distance, 0));
}

bool precedes(u16 sequence, u16 other) { return static_cast<std::int16_t>(sequence - other) < 0; }

}  // namespace

void Stream::set_peer(u32 token, u32 size) {
  peer_token_ = token;
  peer_size_ = size;
}

u32 Stream::writable() const {
  return awaits_urgent_read() ? 0 : size_ - static_cast<u32>(written_ - completed_);
}

void Stream::mark_urgent() {
  urgent_end_ = written_;
  owes_report_ = true;  // The peer must be notified even if its RMB is full (4.7.6).
}

u32 Stream::readable() const {
  return static_cast<u32>((urgent_mark_ > consumed_ ? urgent_mark_ : produced_) - consumed_);
}

void Stream::close() {
  if (produced_ != consumed_) return abort();
  own_.closed = true;
}

bool Stream::is_finished() const {
  return (last_.closed || last_.aborted) && peer_has_closed() && in_flight_.empty() &&
         !owes_report_;
}

bool Stream::misses_message(const Cdc& cdc) const {
  return cdc.failover_validation && precedes(peer_sequence_, cdc.sequence);
}

void Stream::receive(const Cdc& cdc) {
  if (misses_message(cdc)) return abort();
  // A message that the old link delivers after a failover is out of date.
  if (cdc.failover_validation || precedes(cdc.sequence, peer_sequence_)) return;
  peer_sequence_ = cdc.sequence;
  if (peer_has_closed()) return;
  peer_ = cdc;
  if (cdc.update_requested) owes_report_ = true;

  const u64 produced = advanced_to(produced_, cdc.producer, size_);
  const u64 peer_consumed =
      peer_size_ != 0 ? advanced_to(peer_consumed_, cdc.consumer, peer_size_) : 0;
  if (cdc.aborted || cdc.producer.offset >= size_ || produced > consumed_ + size_ ||
      peer_consumed > announced_) {
    return abort();
  }
  // New data can no longer be read, and unread data at a close causes a reset (4.8.1).
  if (own_.closed && produced != produced_) return abort();
  if (cdc.closed && peer_consumed != written_) return abort();

  produced_ = produced;
  peer_consumed_ = peer_consumed;
  if (cdc.urgent_present) urgent_mark_ = produced;
  // After a failover, the peer may turn out to have data that was going to be written again.
  sent_ = std::max(sent_, peer_consumed);
}

u32 Stream::sendable() const {
  if (own_.aborted || peer_has_closed()) return 0;
  // The producer cursor must not move back, so all data that a failover rewound is resent at once.
  const u64 piece_end = std::max(announced_, sent_ + std::min(kLongestTransmission, size_ / 2));
  return static_cast<u32>(std::min({written_, peer_consumed_ + peer_size_, piece_end}) - sent_);
}

/// Returns whether a consumer cursor update is due, by the rules of 4.5.1.
bool Stream::owes_update() const {
  const u64 growth = consumed_ - confirmed_;
  if (growth == 0 || peer_is_done_writing()) return false;
  if (peer_.writer_blocked || (confirmed_ < urgent_mark_ && consumed_ >= urgent_mark_)) return true;
  const u64 window = size_ - std::min<u64>(produced_ - confirmed_, size_);
  return window < size_ / 2 && growth >= size_ / 10;
}

Cdc Stream::report() const {
  const bool all_sent = sent_ == written_;
  return {.sequence = static_cast<u16>(last_.sequence + 1),
          .token = peer_token_,
          .producer = cursor_at(sent_, peer_size_),
          .consumer = cursor_at(consumed_, size_),
          .writer_blocked = sent_ == peer_consumed_ + peer_size_,
          .urgent_pending = awaits_urgent_read(),
          .urgent_present = awaits_urgent_read() && sent_ == urgent_end_,
          .done_writing = own_.done_writing && all_sent,
          .closed = own_.closed && all_sent && !own_.aborted,
          .aborted = own_.aborted};
}

bool Stream::has_transmission() const {
  if (peer_size_ == 0) return false;
  if (owes_validation_ || owes_report_) return true;
  if (own_.aborted) return !last_.aborted;
  if (sendable() != 0 || owes_update()) return true;
  return sent_ == written_ &&
         (own_.done_writing != last_.done_writing || own_.closed != last_.closed);
}

Stream::Transmission Stream::transmit() {
  if (std::exchange(owes_validation_, false)) {
    in_flight_.push_back({completed_sequence_, completed_});
    return {
        .from = sent_,
        .cdc = {
            .sequence = completed_sequence_, .token = peer_token_, .failover_validation = true}};
  }
  const u64 from = sent_;
  const u32 length = sendable();
  const auto rewritten = static_cast<u32>(std::min<u64>(announced_ - from, length));
  sent_ += length;
  announced_ = std::max(announced_, sent_);
  confirmed_ = consumed_;
  owes_report_ = false;
  last_ = report();
  in_flight_.push_back({last_.sequence, sent_});
  return {from, length, rewritten, last_};
}

void Stream::complete() {
  completed_sequence_ = in_flight_.front().sequence;
  completed_ = in_flight_.front().end;
  in_flight_.pop_front();
}

void Stream::fail_over() {
  if (peer_size_ == 0) return;
  owes_validation_ = true;
  if (!in_flight_.empty()) owes_report_ = true;
  in_flight_.clear();
  sent_ = completed_ = std::max(completed_, peer_consumed_);
}

}  // namespace qedsim::smc
