#pragma once

#include "model/transport/tcp/tcp_settings.h"
#include "model/transport/tcp/tcp_streams.h"

namespace qedsim::transport {

/// The receiving half of a TcpConnection: the window, and when an ACK is owed.
class TcpReceiver {
 public:
  struct Ack {
    u64 position;
    u32 window;
  };

  TcpReceiver(const TcpSettings& settings, TcpCounters& counters);

  /// Called when the peer's SYN arrives. `largest_window` is the most that the header's window
  /// field can express.
  void open(u32 mss, u32 largest_window);
  void widen(u32 bytes) { capacity_ = std::max(capacity_, std::min(bytes, largest_window_)); }
  /// Whether any of the `length` positions from `first` is in the window (RFC 9293, 3.10.7.4). A
  /// segment exactly at the window's edge also passes, because its ACK is still useful. The window
  /// is the one that the peer sees, which begins at `ack_position`.
  [[nodiscard]] bool accepts(i64 first, u32 length) const;
  /// Stores a segment that has passed `accepts`. Bytes outside the window are trimmed.
  void receive(u64 position, Slice bytes, bool fin, Time now);
  Slice read(u32 limit);
  void confirm(u32 bytes);
  /// Asks for a fast retransmit from `position`, once all earlier bytes have been confirmed.
  void ask_again(u64 position);

  /// How many bytes have arrived in order but must not be acknowledged until the user confirms
  /// them.
  [[nodiscard]] u64 unconfirmed() const {
    return awaits_confirmation_ ? stream_.end() - confirmed_ : 0;
  }
  /// The position that an ACK sent now would acknowledge.
  [[nodiscard]] u64 ack_position() const {
    return unconfirmed() != 0 ? confirmed_ : stream_.next();
  }
  void owe_ack() { owes_ack_ = true; }
  [[nodiscard]] bool owes_ack() const { return owes_ack_ || owes_duplicate(); }
  /// Whether a duplicate ACK is owed. It must be sent without data, or the sender does not count
  /// it.
  [[nodiscard]] bool owes_duplicate() const {
    return is_requesting_retransmit() || (duplicates_owed_ != 0 && unconfirmed() == 0);
  }
  /// Returns the ACK for a segment that the peer may drop as old without reading its ACK field. An
  /// ACK that is owed stays owed.
  [[nodiscard]] Ack peek_ack() const;
  /// Returns the ACK for any other outgoing segment, and records it as sent.
  Ack take_ack();
  [[nodiscard]] Time deadline() const { return deadline_; }
  void expire() { owe_ack_for_all(); }

  [[nodiscard]] const TcpReassembly& stream() const { return stream_; }
  [[nodiscard]] u64 last_ack_sent() const { return last_ack_sent_; }
  /// RCV.NXT as it was when the last ACK was sent.
  [[nodiscard]] u64 next_at_last_ack() const { return next_at_last_ack_; }
  [[nodiscard]] u32 capacity() const { return capacity_; }

 private:
  /// Makes an ACK due as soon as it can cover all that has arrived so far.
  void owe_ack_for_all();
  void schedule_window_update();
  [[nodiscard]] bool is_requesting_retransmit() const {
    return retransmit_acks_owed_ != 0 && confirmed_ == retransmit_position_;
  }
  /// By how much the window could grow; 0 if that is too little to advertise (RFC 9293, 3.8.6.2.2).
  [[nodiscard]] u64 growth() const;
  [[nodiscard]] u64 window() const { return window_end_ - std::min(window_end_, stream_.next()); }

  TcpCounters& counters_;
  u32 capacity_;
  u32 out_of_order_buffers_;
  Time ack_delay_;
  bool awaits_confirmation_;
  u32 largest_window_ = 0;
  u32 min_window_growth_ = 1;
  TcpReassembly stream_;
  u64 window_end_ = 0;
  u64 confirmed_ = 1;

  u64 last_ack_sent_ = 1;
  u64 next_at_last_ack_ = 1;
  bool owes_ack_ = false;
  /// An ACK becomes due whenever `ack_position` reaches one of these positions.
  Ring<u64> deferred_acks_;
  u32 duplicates_owed_ = 0;
  /// The duplicate ACKs that `ask_again` has yet to send, and their position.
  u32 retransmit_acks_owed_ = 0;
  u64 retransmit_position_ = 0;
  Time deadline_ = kForever;
};

}  // namespace qedsim::transport
