// The cursors and flags of one connection, as CDC (Connection Data Control) messages carry them
// (RFC 7609, 4.2 to 4.8). The class moves no data. Positions are 64-bit byte counts from the start
// of the stream, and are converted to cursors only on the wire.
#pragma once

#include <deque>

#include "hal/wire/ulp/smc_llc.h"

namespace qedsim::smc {

class Stream {
 public:
  /// A range of bytes to write into the peer's RMB, and the CDC message that follows them.
  struct Transmission {
    u64 from;
    u32 length;
    u32 rewritten;  ///< How many of the bytes were already sent on a link that is now lost.
    wire::smc::Cdc cdc;
  };

  /// `size` is the size of the local RMB element, and of the send buffer.
  explicit Stream(u32 size) : size_(size) {}
  /// Sets the peer's alert token and RMB element size. `receive` may be called before this, because
  /// a CDC message can overtake the peer's CLC Confirm.
  void set_peer(u32 token, u32 size);

  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] u32 peer_size() const { return peer_size_; }

  // The application calls these functions.
  [[nodiscard]] u64 written() const { return written_; }
  /// Returns the free space in the send buffer, or 0 while the peer has unread urgent data.
  [[nodiscard]] u32 writable() const;
  void wrote(u32 bytes) { written_ += bytes; }
  /// Marks all data written so far as urgent.
  void mark_urgent();

  [[nodiscard]] u64 consumed() const { return consumed_; }
  /// Returns the readable bytes. The count stops at the end of urgent data, as a TCP read does.
  [[nodiscard]] u32 readable() const;
  void consume(u32 bytes) { consumed_ += bytes; }
  /// True from the peer's first notification of urgent data until its last byte has been read.
  [[nodiscard]] bool has_urgent_data() const {
    return (peer_.urgent_pending && !peer_.urgent_present) || urgent_mark_ > consumed_;
  }

  void shutdown() { own_.done_writing = true; }
  /// Closes the stream, or aborts it if there is unread data.
  void close();
  void abort() { own_.aborted = true; }

  [[nodiscard]] bool is_aborted() const { return own_.aborted; }
  [[nodiscard]] bool is_closed() const { return own_.closed || own_.aborted; }
  [[nodiscard]] bool is_shut_down() const { return own_.done_writing || is_closed(); }
  [[nodiscard]] bool peer_is_done_writing() const { return peer_.done_writing || peer_.closed; }
  [[nodiscard]] bool peer_has_closed() const { return peer_.closed || peer_.aborted; }
  /// Returns true once neither end will access the other's RMB again.
  [[nodiscard]] bool is_finished() const;

  // The link group calls these functions.
  /// Returns whether `cdc` is a failover validation that refers to a message which has not arrived.
  [[nodiscard]] bool misses_message(const wire::smc::Cdc& cdc) const;
  /// Applies a CDC message. A failed failover validation or an invalid cursor aborts the
  /// connection.
  void receive(const wire::smc::Cdc& cdc);

  [[nodiscard]] bool has_unsent_data() const { return sent_ != written_; }
  [[nodiscard]] bool has_transmission() const;
  /// Returns the next transmission. `has_transmission` must be true.
  Transmission transmit();
  /// Records that the link has completed the oldest transmission.
  void complete();
  [[nodiscard]] bool has_unfinished_transmissions() const { return !in_flight_.empty(); }
  /// Rewinds to the last completed transmission, so that sending can resume on another link.
  void fail_over();

 private:
  struct InFlight {
    u16 sequence;
    u64 end;
  };

  [[nodiscard]] u32 sendable() const;
  [[nodiscard]] bool owes_update() const;
  [[nodiscard]] wire::smc::Cdc report() const;
  [[nodiscard]] bool awaits_urgent_read() const { return peer_consumed_ < urgent_end_; }

  u32 size_;
  u32 peer_size_ = 0;
  u32 peer_token_ = 0;

  // Send positions: completed <= sent <= announced <= written.
  u64 written_ = 0;
  u64 announced_ = 0;  ///< Ahead of `sent_` only after a failover.
  u64 sent_ = 0;
  u64 completed_ = 0;
  u64 peer_consumed_ = 0;
  u64 urgent_end_ = 0;

  // Receive positions: confirmed <= consumed <= produced.
  u64 produced_ = 0;
  u64 consumed_ = 0;
  u64 confirmed_ = 0;  ///< The last value of `consumed_` that was sent to the peer.
  u64 urgent_mark_ = 0;

  wire::smc::Cdc own_{};   ///< The shutdown, close and abort flags that the application has set.
  wire::smc::Cdc last_{};  ///< The last message sent.
  /// The last message received. It is not updated after the peer closes.
  wire::smc::Cdc peer_{};
  /// Still updated after the peer closes, because a failover makes the peer resend its close.
  u16 peer_sequence_ = 0;
  std::deque<InFlight> in_flight_;
  u16 completed_sequence_ = 0;
  bool owes_report_ = false;
  bool owes_validation_ = false;
};

}  // namespace qedsim::smc
