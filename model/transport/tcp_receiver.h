#pragma once

#include "model/transport/tcp_settings.h"
#include "model/transport/tcp_streams.h"

namespace qedsim::transport {

/// The receiving half of a TcpConnection: the window, and when an ACK is owed.
class TcpReceiver {
 public:
  struct Ack {
    u64 position;
    u32 window;
  };

  TcpReceiver(const TcpSettings& settings, TcpCounters& counters);

  /// The peer's SYN has come. `largest_window` is what the header's field can express.
  void open(u32 mss, u32 largest_window);
  /// Whether any of the `length` positions from `first` is in the window (RFC 9293, 3.10.7.4). A
  /// segment at its very edge passes too, because its ACK is still of use. The window is the one
  /// that the peer sees, which begins at `ack_position`.
  [[nodiscard]] bool accepts(i64 first, u32 length) const;
  /// For a segment that it accepts. What lies outside the window is cut off.
  void receive(u64 position, Slice bytes, bool fin, Time now);
  Slice read(u32 limit);
  void confirm(u32 bytes);
  /// Asks for a fast retransmit from `position`, once all before it has been confirmed.
  void ask_again(u64 position);

  /// Bytes that have arrived in order, and may not be acknowledged yet.
  [[nodiscard]] u64 unconfirmed() const {
    return awaits_confirmation_ ? stream_.end() - confirmed_ : 0;
  }
  /// What an ACK would say now.
  [[nodiscard]] u64 ack_position() const {
    return unconfirmed() != 0 ? confirmed_ : stream_.next();
  }
  void owe_ack() { owes_ack_ = true; }
  [[nodiscard]] bool owes_ack() const { return owes_ack_ || owes_duplicate(); }
  /// A sender counts only those duplicate ACKs that carry no data.
  [[nodiscard]] bool owes_duplicate() const {
    return asks_again() || (duplicates_owed_ != 0 && unconfirmed() == 0);
  }
  /// For a segment that the peer may drop as old, without a look at its ACK. What is owed stays so.
  [[nodiscard]] Ack peek_ack() const;
  /// For any other segment that is about to be sent.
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
  void announce_room();
  [[nodiscard]] bool asks_again() const {
    return requests_owed_ != 0 && confirmed_ == wanted_again_;
  }
  /// By how much the window could grow; 0 if too little to mention (RFC 9293, 3.8.6.2.2).
  [[nodiscard]] u64 growth() const;
  [[nodiscard]] u64 window() const { return window_end_ - std::min(window_end_, stream_.next()); }

  TcpCounters& counters_;
  u32 capacity_;
  u32 out_of_order_buffers_;
  Time ack_delay_;
  bool awaits_confirmation_;
  u32 least_growth_ = 1;
  TcpReassembly stream_;
  u64 window_end_ = 0;
  u64 confirmed_ = 1;

  u64 last_ack_sent_ = 1;
  u64 next_at_last_ack_ = 1;
  bool owes_ack_ = false;
  /// An ACK falls due whenever `ack_position` reaches one of these.
  Ring<u64> acks_in_waiting_;
  u32 duplicates_owed_ = 0;
  /// The duplicate ACKs that `ask_again` has yet to send, and their position.
  u32 requests_owed_ = 0;
  u64 wanted_again_ = 0;
  Time deadline_ = kForever;
};

}  // namespace qedsim::transport
