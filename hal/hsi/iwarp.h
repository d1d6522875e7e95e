// The ramrod data and the events of iWARP connections. The layouts are the model's own. A
// connection is called a stream. Its number, which ecore never reuses, is the cid of its ramrods.
#pragma once

#include "hal/wire/iwarp/mpa_terms.h"
#include "hal/wire/net/tcp.h"

namespace qedsim::hsi {

/// The maximum of both IRD and ORD.
inline constexpr u8 kMaxIwarpReads = 32;
inline constexpr u32 kMaxIwarpInlineBytes = 128;
inline constexpr u16 kMaxIwarpMss = 4120;
inline constexpr u16 kMinIwarpMss = 88;
inline constexpr u32 kMaxIwarpSendPages = 1536;
inline constexpr u32 kMaxIwarpReceivePages = 512;
/// A longer SYN is left to the host's own stack.
inline constexpr u16 kMaxSynBytes = 256;
inline constexpr u32 kMinTcpWindow = 1024;
inline constexpr u32 kMaxTcpWindow = 1U << 29;

struct Syn {
  wire::TcpPath path;
  wire::TcpSegment segment;
};

/// Returns nothing unless the frame holds a SYN without an ACK.
std::optional<Syn> parse_syn(ByteView frame);

/// The data of a TCP_OFFLOAD ramrod. If the peer opened the connection, its SYN frame follows.
struct TcpOffloadData {
  wire::TcpPath path;
  u16 mss;
  u32 receive_window;
  u16 out_of_order_buffers;
  bool timestamps;
  bool delayed_ack;
  /// The bus address to which the device writes the peer's MPA frame.
  u64 frame_address;
  u16 syn_bytes;

  [[nodiscard]] constexpr bool is_sound() const {
    return mss >= kMinIwarpMss && mss <= kMaxIwarpMss && receive_window >= kMinTcpWindow &&
           receive_window <= kMaxTcpWindow && syn_bytes <= kMaxSynBytes &&
           wire::is_ipv4(path.source) == wire::is_ipv4(path.destination);
  }

  using D = TcpOffloadData;
  static constexpr auto kLayout = host_layout(
      nested("path", &D::path), field<16>("mss", &D::mss),
      field<32>("receive_window", &D::receive_window),
      field<16>("out_of_order_buffers", &D::out_of_order_buffers),
      field<8>("timestamps", &D::timestamps), field<8>("delayed_ack", &D::delayed_ack),
      field<64>("frame_address", &D::frame_address), field<16>("syn_bytes", &D::syn_bytes));
};

/// The data of an MPA_OFFLOAD or MPA_SEND_RTR ramrod. The MPA frame to send, if any, follows.
struct MpaOffloadData {
  /// What the device does after it has sent the frame, if there is one.
  enum class Then : u8 {
    kAwaitReply,
    kStart,  ///< Attach the stream to the QP, with the negotiated `terms`.
    kClose,
  };

  Then then;
  u16 icid;
  wire::MpaTerms terms;
  u8 traffic_class;
  u16 frame_bytes;

  [[nodiscard]] bool is_sound() const {
    return is_named(then) && is_named(terms.rtr) && is_named(terms.failure) &&
           terms.ird <= kMaxIwarpReads && terms.ord <= kMaxIwarpReads &&
           frame_bytes <= wire::kMaxMpaFrameBytes;
  }

  using D = MpaOffloadData;
  static constexpr auto kLayout = host_layout(
      field<8>("then", &D::then), field<16>("icid", &D::icid), nested("terms", &D::terms),
      field<8>("traffic_class", &D::traffic_class), field<16>("frame_bytes", &D::frame_bytes));
};

/// The opcode of an asynchronous iWARP event. Every stream ends with `kCidCleaned` or
/// `kQpInErrorState`.
enum class StreamEvent : u8 {
  kConnected,  ///< The TCP handshake is complete. Only the active side gets this event.
  kMpaFrameArrived,
  kHandshakeComplete,
  kException,
  kCidCleaned,  ///< The stream has ended without ever being attached to a QP.
  kQpInErrorState,
};

/// The cause of an exception, or of the end of a stream.
enum class StreamCause : u8 {
  kNone,  ///< Both sides closed the connection gracefully.
  kPeerClosed,
  kReset,
  kTimedOut,
  kAborted,  ///< The host aborted the connection.
  kBadMpaFrame,
  kIrqFull,
  kRqEmpty,
  kRemoteProtection,
  kRemoteOperation,
  kLocalAccess,
  kCatastrophic,
  kCqOverflow,
  kTerminateReceived,
};

/// An event's data holds the stream's number in bits 0 to 31, and the cause above them.
constexpr u64 stream_event_data(u32 stream, StreamCause cause) {
  return u64{static_cast<u8>(cause)} << 32 | stream;
}
constexpr u32 stream_in(u64 event_data) { return static_cast<u32>(event_data); }
constexpr StreamCause cause_in(u64 event_data) {
  return StreamCause{static_cast<u8>(event_data >> 32)};
}

}  // namespace qedsim::hsi
