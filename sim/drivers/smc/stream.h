// One connection's data, as CDC messages account for it (RFC 7609, 4.2 to 4.8). It moves no bytes.
// Places in a stream are counted from its start in 64 bits, and are cursors only on the wire.
#pragma once

#include <deque>

#include "hal/wire/ulp/smc_llc.h"

namespace qedsim::smc {

class Stream {
 public:
  /// Bytes to write into the peer's RMB, and the message that follows them.
  struct Transmission {
    u64 from;
    u32 length;
    u32 rewritten;  ///< Of those, the ones that went out on a link that is now lost.
    wire::smc::Cdc cdc;
  };

  /// `size` is of its own RMB element, and of its send buffer.
  explicit Stream(u32 size) : size_(size) {}
  /// It can receive before this, since a CDC may overtake the peer's CLC Confirm.
  void meet_peer(u32 token, u32 size);

  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] u32 peer_size() const { return peer_size_; }

  // The application's side.
  [[nodiscard]] u64 written() const { return written_; }
  /// None while the peer has yet to read urgent data.
  [[nodiscard]] u32 writable() const;
  void wrote(u32 bytes) { written_ += bytes; }
  /// All that has been written so far is urgent.
  void mark_urgent();

  [[nodiscard]] u64 consumed() const { return consumed_; }
  /// Stops at the end of urgent data, as a read of TCP does.
  [[nodiscard]] u32 readable() const;
  void consume(u32 bytes) { consumed_ += bytes; }
  /// From the first word of urgent data until its last byte has been read.
  [[nodiscard]] bool has_urgent_data() const {
    return (peer_.urgent_pending && !peer_.urgent_present) || urgent_mark_ > consumed_;
  }

  void shutdown() { own_.done_writing = true; }
  /// With data unread, that is an abort.
  void close();
  void abort() { own_.aborted = true; }

  [[nodiscard]] bool is_aborted() const { return own_.aborted; }
  [[nodiscard]] bool is_closed() const { return own_.closed || own_.aborted; }
  [[nodiscard]] bool is_shut_down() const { return own_.done_writing || is_closed(); }
  [[nodiscard]] bool peer_is_done_writing() const { return peer_.done_writing || peer_.closed; }
  [[nodiscard]] bool peer_has_closed() const { return peer_.closed || peer_.aborted; }
  /// Neither end will touch the other's RMB again.
  [[nodiscard]] bool is_finished() const;

  // The link's side.
  /// Whether `cdc` is a failover validation that speaks of a message which has not come.
  [[nodiscard]] bool misses_message(const wire::smc::Cdc& cdc) const;
  /// That, or cursors that cannot be, abort the connection.
  void receive(const wire::smc::Cdc& cdc);

  [[nodiscard]] bool has_unsent_data() const { return sent_ != written_; }
  [[nodiscard]] bool has_transmission() const;
  /// Only if it has one.
  Transmission transmit();
  /// The link has completed the oldest transmission.
  void complete();
  [[nodiscard]] bool has_unfinished_transmissions() const { return !in_flight_.empty(); }
  /// It goes on over another link, from the last transmission that was completed.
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

  // What it sends: completed <= sent <= announced <= written.
  u64 written_ = 0;
  u64 announced_ = 0;  ///< Ahead of `sent_` only after a failover.
  u64 sent_ = 0;
  u64 completed_ = 0;
  u64 peer_consumed_ = 0;
  u64 urgent_end_ = 0;

  // What it receives: confirmed <= consumed <= produced.
  u64 produced_ = 0;
  u64 consumed_ = 0;
  u64 confirmed_ = 0;  ///< What the peer was last told of `consumed_`.
  u64 urgent_mark_ = 0;

  wire::smc::Cdc own_{};   ///< The ways in which the application has ended it.
  wire::smc::Cdc last_{};  ///< The last message sent.
  wire::smc::Cdc peer_{};  ///< The last message received, up to the one that closed it.
  u16 peer_sequence_ = 0;  ///< Goes on after that, since a failover has it said again.
  std::deque<InFlight> in_flight_;
  u16 completed_sequence_ = 0;
  bool owes_report_ = false;
  bool owes_validation_ = false;
};

}  // namespace qedsim::smc
