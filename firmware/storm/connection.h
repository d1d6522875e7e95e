#pragma once

#include "hal/platform/stream.h"

namespace qedsim::storm {

/// The firmware's state for one iWARP connection, and its decisions in the MPA handshake. The
/// handlers do the DMA and give the orders.
struct Connection {
  enum class State : u8 {
    kConnecting,  ///< On the passive side this lasts until the MPA request has arrived.
    kAwaitingOffload,
    kAwaitingReply,
    kAwaitingRtrRamrod,
    kConcluding,  ///< The data path is starting the QP, or closing after a rejection.
    kEstablished,
  };

  Connection(u32 tcp_cid, const hsi::TcpOffloadData& data);

  /// Takes the data of MPA_OFFLOAD and the bytes of its outgoing buffer. Returns the frame to send,
  /// and leaves in `step` what follows it.
  wire::MpaFrame offload(const hsi::MpaOffloadData& data, ByteView outgoing);
  /// Whether MPA_OFFLOAD fits the way in which the connection began.
  [[nodiscard]] bool suits(const hsi::MpaOffloadData& data) const;

  /// Checks the peer's frame. If it is acceptable, returns the bytes for the incoming buffer, and
  /// on the active side decides the next `step`. Otherwise sets `failure`.
  std::optional<std::vector<u8>> take_frame(ByteView bytes);
  /// The bytes for the incoming buffer. A host that has sent an enhanced request expects IRD and
  /// ORD there, so if `frame` has none, they are those that would leave the host's own unchanged.
  [[nodiscard]] std::vector<u8> incoming_bytes_of(const wire::MpaFrame& frame) const;

  /// Records why the handshake fails, unless an earlier reason is known.
  void fail(hsi::IwarpCode code) { failure = failure.value_or(code); }
  void fail(platform::StreamCause cause);

  u32 cid;  ///< The connection's own, or once `is_joined`, its QP's.
  bool is_joined = false;
  bool is_active;
  State state = State::kConnecting;
  std::optional<hsi::IwarpCode> failure;
  /// The stream is gone, and the host will be told when it sends MPA_OFFLOAD.
  bool has_ended = false;
  bool has_closed_cleanly = false;

  hsi::ConnectionReports reports;
  hsi::ConnectionOutput output{};
  bool reports_every_end;
  u8 window_scale;

  u8 newest_revision;
  wire::MpaOffer offer{.revision = 1};  ///< Only on the active side.
  wire::MpaFrame request;               ///< Only on the passive side.
  platform::MpaStep step{};

 private:
  void conclude(const wire::MpaFrame& reply);
};

}  // namespace qedsim::storm
