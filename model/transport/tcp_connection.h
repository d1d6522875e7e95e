#pragma once

#include "hal/wire/net/tcp.h"
#include "model/transport/tcp_receiver.h"
#include "model/transport/tcp_sender.h"

namespace qedsim::transport {

/// There is no LISTEN: whoever listens makes a connection for each SYN.
enum class TcpState : u8 {
  kClosed,
  kSynSent,
  kSynReceived,
  kEstablished,
  kFinWait1,
  kFinWait2,
  kCloseWait,
  kClosing,
  kLastAck,
  kTimeWait,
};

/// Why a connection has closed other than in good order.
enum class TcpFailure : u8 {
  kNone,
  kRefused,   ///< A reset answered the SYN.
  kReset,     ///< A reset came later.
  kTimedOut,  ///< Retries, keep-alive probes or the wait for a FIN ran out.
  kAborted,   ///< By this end.
};

/// One end of a TCP connection (RFC 9293), as a plain state machine. It calls nobody. After any
/// call that changes it, its owner takes frames while `has_output`, at whatever pace it likes,
/// looks at the state, and sees to it that `expire` is called at `next_deadline`.
class TcpConnection {
 public:
  /// Begins with a SYN. `counters` must outlive it.
  TcpConnection(const TcpSettings& settings, const wire::TcpPath& path, u32 initial_sequence,
                TcpCounters& counters);
  /// Begins by answering `syn`, which somebody else may have received. Its payload is ignored.
  TcpConnection(const TcpSettings& settings, const wire::TcpPath& path, u32 initial_sequence,
                TcpCounters& counters, const wire::TcpSegment& syn, Time now);

  // The network's side.
  /// The segment has a good checksum and lies in `frame`, which may be kept and must not change.
  void receive(const wire::TcpSegment& segment, const wire::Frame& frame, Time now);
  [[nodiscard]] bool has_output() const;
  /// A whole frame with its checksums. Only while `has_output`, which a closed connection can be.
  wire::Frame take_output(Time now);
  /// It moves with nearly every segment, mostly to later. Calling `expire` early does no harm.
  [[nodiscard]] Time next_deadline() const;
  void expire(Time now);

  // The user's side.
  /// Takes any amount, also before the handshake is over, and keeps it until it is acknowledged.
  /// The bytes must not change meanwhile. They are dropped unless it `can_write`.
  void write(Slice bytes, Time now, bool ends_record = true);
  /// At most `limit` bytes of one segment, while any are `readable`. This opens the window.
  Slice read(u32 limit = ~u32{0}) { return receiver_.read(limit); }
  /// With `awaits_confirmation`: so many more of the bytes that were read may be acknowledged.
  void confirm(u32 bytes) { receiver_.confirm(bytes); }
  /// Asks the peer to send the stream again from this byte, which must be unconfirmed.
  void ask_again(u64 offset) { receiver_.ask_again(offset + 1); }
  [[nodiscard]] u64 unconfirmed() const { return receiver_.unconfirmed(); }
  /// Whether the segment brings the first unconfirmed byte once more, as its own first.
  [[nodiscard]] bool repeats_unconfirmed(const wire::TcpSegment& segment) const;
  [[nodiscard]] std::size_t peek(ByteSpan out) const { return receiver_.stream().peek(out); }
  /// Sends a FIN after what has been written. Reading can go on.
  void shutdown(Time now);
  /// The user is gone. Like `shutdown`, but unread or further data draws a reset, and the wait for
  /// the peer's FIN is bounded.
  void release(Time now);
  /// Closes at once, with a reset if the peer knows of the connection.
  void abort() { fail(TcpFailure::kAborted); }

  [[nodiscard]] TcpState state() const { return state_; }
  [[nodiscard]] TcpFailure failure() const { return failure_; }
  /// The handshake has been completed, whatever has happened since.
  [[nodiscard]] bool has_connected() const { return sender_.acknowledged() != 0; }
  [[nodiscard]] bool can_write() const { return state_ != TcpState::kClosed && !sender_.has_fin(); }
  [[nodiscard]] u32 readable() const { return receiver_.stream().readable(); }
  /// The peer's FIN has come, so nothing follows what is `readable`.
  [[nodiscard]] bool peer_has_closed() const { return receiver_.stream().has_ended(); }

  // Bytes, of which the first two count from the start of the stream.
  [[nodiscard]] u64 written() const { return sender_.queue().end() - 1; }
  [[nodiscard]] u64 acknowledged() const {
    return std::clamp<u64>(sender_.acknowledged(), 1, sender_.queue().end()) - 1;
  }
  [[nodiscard]] u64 unsent() const { return sender_.unsent(); }
  [[nodiscard]] u64 congestion_window() const { return sender_.congestion_window(); }
  /// How much may be outstanding.
  [[nodiscard]] u64 send_window() const {
    return std::min<u64>(congestion_window(), sender_.peer_window());
  }
  [[nodiscard]] u32 largest_peer_window() const { return sender_.largest_window(); }
  [[nodiscard]] Time rto() const { return sender_.rto(); }

  [[nodiscard]] const wire::TcpPath& path() const { return path_; }
  void set_traffic_class(u8 traffic_class) { path_.traffic_class = traffic_class; }
  // These two are known once the peer's SYN has come.
  /// The payload of a full segment, after options: MPA's EMSS.
  [[nodiscard]] u32 mss() const { return sender_.mss(); }
  /// Both SYNs have the SMC-R option.
  [[nodiscard]] bool agreed_on_smc_r() const { return peer_sequence_ && settings_.smc_r; }

 private:
  // tcp_input.cpp
  void receive_first(const wire::TcpSegment& segment, Time now);
  void negotiate(const wire::TcpSegment& syn, Time now);
  [[nodiscard]] bool is_stale(const wire::TcpSegment& segment, Time now) const;
  void turn_down(const wire::TcpSegment& segment, Time now);
  void receive_reset(i64 position);
  bool receive_ack(const wire::TcpSegment& segment, u64 position, Time now);
  void follow_fins(Time now);

  // tcp_connection.cpp
  void enter(TcpState state, Time now);
  void close(TcpFailure failure);
  void fail(TcpFailure failure);
  [[nodiscard]] Time keep_alive_deadline() const;
  wire::UnsealedTcp build(u64 position, wire::TcpHeader header, u32 payload_bytes, bool is_old,
                          Time now);

  /// Options that the peer does not share are turned off here.
  TcpSettings settings_;
  wire::TcpPath path_;
  TcpCounters& counters_;
  TcpState state_ = TcpState::kSynSent;
  TcpFailure failure_ = TcpFailure::kNone;
  bool is_released_ = false;

  u32 own_sequence_;
  std::optional<u32> peer_sequence_;
  u8 own_scale_;
  u8 peer_scale_ = 0;
  u32 recent_timestamp_ = 0;
  TcpSender sender_;
  TcpReceiver receiver_;

  std::optional<wire::TcpHeader> reset_owed_;
  bool owes_probe_ = false;
  Time last_heard_{};
  u32 unanswered_probes_ = 0;
  Time closes_at_ = kForever;  ///< In TIME-WAIT, and in FIN-WAIT-2 once released.
};

}  // namespace qedsim::transport
