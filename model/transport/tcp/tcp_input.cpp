// What an arriving segment does to a TcpConnection, in the order of RFC 9293, 3.10.7.
#include <utility>

#include "model/transport/tcp/tcp_connection.h"

namespace qedsim::transport {
namespace {

/// Converts a sequence number to the 64-bit position nearest to `near`. The result is negative for
/// a sequence number before the SYN.
i64 position_of(u32 sequence, u32 initial_sequence, u64 near) {
  return static_cast<i64>(near) +
         static_cast<i32>(sequence - initial_sequence - static_cast<u32>(near));
}

}  // namespace

void TcpConnection::receive(const wire::TcpSegment& segment, const wire::Frame& frame, Time now) {
  const wire::TcpHeader& header = segment.header;
  ++counters_.segments_received;
  if (state_ == TcpState::kClosed) {
    if (!reset_owed_) reset_owed_ = wire::tcp_reset_for(segment);
    return;
  }
  if (state_ == TcpState::kSynSent) return receive_in_syn_sent(segment, now);

  const i64 position = position_of(header.sequence, *peer_sequence_, receiver_.stream().next());
  if (header.rst) return receive_reset(position);
  if (state_ == TcpState::kSynReceived && header.syn && position == 0) {
    // A SYN with an ACK is the peer's SYN-ACK of a simultaneous open.
    if (!header.ack) return sender_.repeat_lost_syn();
    if (receive_ack(segment, 0, now)) receiver_.owe_ack();
    return update_state_from_fins(now);
  }
  // A pure ACK of bytes that were never sent gets no answer. A peer that has accepted a corrupted
  // sequence number would answer in turn, and the two ends would exchange ACKs for ever.
  if (has_connected() && header.ack && segment.length() == 0 &&
      std::cmp_greater(position_of(header.acknowledgment, own_sequence_, sender_.acknowledged()),
                       sender_.sent_end())) {
    ++counters_.unacceptable;
    return;
  }
  // A SYN in the window only gets a challenge ACK (RFC 5961, 4).
  if (header.syn || position < 0 || fails_paws(segment, now) ||
      !receiver_.accepts(position, segment.length())) {
    return reject_segment(segment, now);
  }
  if (!header.ack || !receive_ack(segment, static_cast<u64>(position), now)) return;

  if (segment.options.timestamps && static_cast<u64>(position) <= receiver_.next_at_last_ack()) {
    recent_timestamp_ = segment.options.timestamps->value;
  }
  if (segment.length() != 0 && !peer_has_closed()) {
    receiver_.receive(static_cast<u64>(position), Slice::of(frame, segment.payload), header.fin,
                      now);
    if (is_released_ && readable() != 0) return abort();
  }
  update_state_from_fins(now);
}

bool TcpConnection::repeats_unconfirmed(const wire::TcpSegment& segment) const {
  return unconfirmed() != 0 && !segment.payload.empty() &&
         segment.header.sequence == *peer_sequence_ + static_cast<u32>(receiver_.ack_position());
}

void TcpConnection::receive_in_syn_sent(const wire::TcpSegment& segment, Time now) {
  const wire::TcpHeader& header = segment.header;
  if (header.ack && (sender_.sent_end() == 0 || header.acknowledgment != own_sequence_ + 1)) {
    ++counters_.unacceptable;
    if (!header.rst) reset_owed_ = wire::tcp_reset_for(segment);
  } else if (header.rst) {
    if (header.ack) close(TcpFailure::kRefused);
  } else if (header.syn) {
    negotiate(segment, now);
    if (!header.ack) return sender_.repeat_syn();
    receive_ack(segment, 0, now);
    receiver_.owe_ack();
    update_state_from_fins(now);
  }
}

void TcpConnection::negotiate(const wire::TcpSegment& syn, Time now) {
  // Without a minimum MSS, a peer could leave no room for data beside the options.
  constexpr u16 kLeastMss = 48;
  constexpr u8 kLargestScale = 14;
  const wire::TcpOptions& options = syn.options;
  state_ = TcpState::kSynReceived;
  peer_sequence_ = syn.header.sequence;
  last_heard_ = now;

  settings_.smc_r &= options.smc_r;
  settings_.timestamps &= options.timestamps.has_value();
  if (settings_.timestamps) recent_timestamp_ = options.timestamps->value;
  settings_.window_scaling &= options.window_scale.has_value();
  if (settings_.window_scaling) {
    peer_scale_ = std::min(*options.window_scale, kLargestScale);
  } else {
    own_scale_ = 0;
  }

  const u16 peer_mss = options.mss.value_or(wire::is_ipv4(path_.source) ? 536 : 1220);
  const u32 mss = std::max(std::min(peer_mss, settings_.mss), kLeastMss) -
                  (settings_.timestamps ? wire::kTcpTimestampBytes : 0);
  sender_.set_mss(mss);
  receiver_.open(std::max(mss, 1U << own_scale_), 0xffffU << own_scale_);
}

/// Whether PAWS, the protection against wrapped sequence numbers, rejects the segment (RFC 7323,
/// 5).
bool TcpConnection::fails_paws(const wire::TcpSegment& segment, Time now) const {
  constexpr Time kPawsIdleLimit = 24 * 24h;
  return settings_.timestamps && segment.options.timestamps &&
         static_cast<i32>(segment.options.timestamps->value - recent_timestamp_) < 0 &&
         now - last_heard_ < kPawsIdleLimit;
}

void TcpConnection::reject_segment(const wire::TcpSegment& segment, Time now) {
  ++counters_.unacceptable;
  receiver_.owe_ack();
  if (state_ == TcpState::kTimeWait && segment.header.fin) enter(state_, now);
}

/// A reset is accepted only at exactly the next expected position (RFC 5961, 3.2), or at the
/// acknowledged position. Any other reset in the window gets a challenge ACK, to which a real peer
/// replies with a reset at the acknowledged position.
void TcpConnection::receive_reset(i64 position) {
  if (std::cmp_equal(position, receiver_.stream().next()) ||
      std::cmp_equal(position, receiver_.ack_position())) {
    return close(has_connected() ? TcpFailure::kReset : TcpFailure::kRefused);
  }
  ++counters_.unacceptable;
  if (receiver_.accepts(position, 0)) receiver_.owe_ack();
}

/// Processes the segment's ACK field. Returns false if the segment must be dropped.
bool TcpConnection::receive_ack(const wire::TcpSegment& segment, u64 position, Time now) {
  const wire::TcpHeader& header = segment.header;
  const i64 ack = position_of(header.acknowledgment, own_sequence_, sender_.acknowledged());
  // No ACK can be older than the largest window (RFC 5961, 5.2).
  const i64 oldest = static_cast<i64>(sender_.acknowledged()) - sender_.largest_window();
  if (ack < std::max<i64>(oldest - 1, 1) || std::cmp_greater(ack, sender_.sent_end())) {
    ++counters_.unacceptable;
    if (has_connected()) {
      receiver_.owe_ack();
    } else {
      reset_owed_ = wire::tcp_reset_for(segment);
    }
    return false;
  }
  last_heard_ = now;
  unanswered_probes_ = 0;
  sender_.on_ack({.position = static_cast<u64>(ack),
                  .window = u32{header.window} << (header.syn ? 0 : peer_scale_),
                  .segment_position = position,
                  .is_bare = segment.length() == 0},
                 now);
  return true;
}

/// After the handshake, the state depends only on which FINs have been sent, received and
/// acknowledged, and in what order.
void TcpConnection::update_state_from_fins(Time now) {
  using enum TcpState;
  if (!has_connected()) return;
  const bool peer_was_first = state_ == kCloseWait || state_ == kLastAck;
  TcpState state = kEstablished;
  if (!sender_.has_fin()) {
    if (peer_has_closed()) state = kCloseWait;
  } else if (!peer_has_closed()) {
    state = sender_.fin_is_acknowledged() ? kFinWait2 : kFinWait1;
  } else if (peer_was_first) {
    // Our FIN did not acknowledge the peer's FIN if earlier bytes were still unconfirmed. The
    // connection then waits in TIME-WAIT, so that it can send that ACK.
    const bool owes_nothing = receiver_.last_ack_sent() == receiver_.stream().next();
    state = !sender_.fin_is_acknowledged() ? kLastAck : owes_nothing ? kClosed : kTimeWait;
  } else {
    state = sender_.fin_is_acknowledged() ? kTimeWait : kClosing;
  }
  if (state != state_) enter(state, now);
}

}  // namespace qedsim::transport
