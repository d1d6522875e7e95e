// The ramrod data, the events and the return codes of iWARP, in the vendor's layouts. Members that
// start with `x_` are the model's extensions, and lie in fields that the vendor reserves.
//
// A TCP connection has a cid of its own, until MPA_OFFLOAD joins it to a QP. From then on the QP's
// cid names it.
#pragma once

#include "hal/hsi/objects.h"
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
/// Where the PBLs of a QP's two rings lie in its shared queue page.
inline constexpr u32 kIwarpReceivePblOffset = 0x4000;
inline constexpr u32 kIwarpSendPblOffset = 0x5000;
/// A longer SYN is passed to the host without its payload.
inline constexpr u16 kMaxSynBytes = 256;
inline constexpr u32 kMinTcpWindow = 1024;
inline constexpr u32 kMaxTcpWindow = 1U << 29;

/// The opcode of an asynchronous event. Unless noted, its data is the connection's handle.
enum class IwarpEvent : u8 {
  /// On the active side TCP has connected. On the passive side the MPA request has arrived too.
  kConnectComplete,
  kEnhancedMpaReplyArrived,
  kMpaHandshakeComplete,
  kCidCleaned,  ///< The data is a cid, which the host may use again.
  kExceptionDetected,
  kQpInErrorState,
  kCqOverflow,  ///< The data is the CQ's handle.
  kSrqLimit,    ///< For this event and the next, the data is the SRQ's id.
  kSrqEmpty,
};

/// The return code in an asynchronous event.
enum class IwarpCode : u8 {
  kOk = 0,
  // Why a connection could not be set up.
  kTcpInvalidPacket = 6,
  kTcpReset,
  kTcpTimeout,
  kMpaRejected,
  kMpaUnsupportedRevision,
  kMpaReset,
  kMpaFin,
  kMpaRtrMismatch,
  kMpaInsufficientIrd,
  kMpaInvalidPacket,
  kMpaLocalError,
  kMpaTimeout,
  kMpaTerminate,
  // In `kQpInErrorState`.
  kGoodClose,
  kBadClose,
  // In `kExceptionDetected`.
  kLlpClosed,
  kLlpReset,
  kIrqFull,
  kRqEmpty,
  kLlpTimeout,
  kRemoteProtectionError,
  kCqOverflow,
  kLocalCatastrophic,
  kLocalAccessError,
  kRemoteOperationError,
  kTerminateReceived,
};

constexpr Event event_of(IwarpEvent event, u64 data, IwarpCode code = IwarpCode::kOk) {
  return {.protocol = Protocol::kIwarp,
          .opcode = static_cast<u8>(event),
          .result = FirmwareResult{static_cast<u8>(code)},
          .is_async = true,
          .data = data};
}

/// Every connection has exactly one last event, after which the device leaves its buffers alone.
constexpr bool ends_connection(IwarpEvent event, IwarpCode code) {
  const bool is_setup =
      event == IwarpEvent::kConnectComplete || event == IwarpEvent::kMpaHandshakeComplete;
  return event == IwarpEvent::kQpInErrorState || (is_setup && code != IwarpCode::kOk);
}

/// The value is also the MPA revision.
enum class MpaMode : u8 { kBasic = 1, kEnhanced = 2 };
enum class TcpSide : u8 { kActive, kPassive };

/// Host memory for the private data of an MPA frame. In enhanced mode it begins with
/// `wire::MpaDepths`, as on the wire.
struct UlpBuffer {
  u64 address;
  u16 length;

  static constexpr auto kLayout =
      host_layout(field<64>("address", &UlpBuffer::address),
                  field<16>("length", &UlpBuffer::length), reserved<48>());
};

/// Where the device reports on one connection.
struct ConnectionReports {
  UlpBuffer incoming;
  u64 output_address;  ///< Of a `ConnectionOutput`.
  u64 handle;

  using R = ConnectionReports;
  static constexpr auto kLayout =
      host_layout(nested("incoming", &R::incoming), field<64>("output_address", &R::output_address),
                  field<64>("handle", &R::handle));
};

/// What the device writes before each event of the MPA handshake.
struct ConnectionOutput {
  u16 incoming_bytes;
  /// On the passive side, the request's `MpaMode`. On the active side, the chosen `wire::Rtr`.
  u8 mode_or_rtr;
  /// The IRD and the ORD that are in effect.
  u8 x_ird;
  u8 x_ord;
  /// The handshake has failed so late that the QP is in the error state.
  bool x_qp_has_failed;

  using O = ConnectionOutput;
  static constexpr auto kLayout = host_layout(
      field<16>("incoming_bytes", &O::incoming_bytes), field<8>("mode_or_rtr", &O::mode_or_rtr),
      field<8>("x_ird", &O::x_ird), field<8>("x_ord", &O::x_ord),
      field<1>("x_qp_has_failed", &O::x_qp_has_failed), reserved<23>());
};

/// The addresses of a connection. A MAC address is one little-endian number, and an IP address is
/// four. An IPv4 address is the first of them.
struct TcpAddresses {
  Bytes<6> local_mac;
  Bytes<6> remote_mac;
  u16 vlan;
  bool timestamps;
  bool delayed_ack;
  u8 ip_version;  ///< 0 for IPv4, and 1 for IPv6.
  Bytes<16> remote_ip;
  Bytes<16> local_ip;
  u32 flow_label;
  u8 hop_limit;
  u8 traffic_class;
  u16 remote_port;
  u16 local_port;

  /// Both take or give the direction from this host to its peer.
  static TcpAddresses of(const wire::TcpPath& path);
  [[nodiscard]] wire::TcpPath path() const;

  using A = TcpAddresses;
  static constexpr auto kLayout = host_layout(
      field<48>("local_mac", &A::local_mac), field<48>("remote_mac", &A::remote_mac),
      field<16>("vlan", &A::vlan), field<1>("timestamps", &A::timestamps),
      field<1>("delayed_ack", &A::delayed_ack), reserved<14>(),
      field<8>("ip_version", &A::ip_version), reserved<24>(),
      field<128>("remote_ip", &A::remote_ip), field<128>("local_ip", &A::local_ip),
      field<32>("flow_label", &A::flow_label), field<8>("hop_limit", &A::hop_limit),
      field<8>("traffic_class", &A::traffic_class), field<16>("remote_port", &A::remote_port),
      field<16>("local_port", &A::local_port));
};

/// The data of TCP_OFFLOAD. The vendor's fields for the first congestion window and for the timers
/// are not read, because those are parameters of the model.
struct TcpOffloadData {
  TcpAddresses tcp;
  u16 mss;
  u8 window_scale;
  TcpSide side;
  /// On the passive side: the SYN, from its TCP header on.
  u16 syn_bytes;
  u64 syn_address;
  /// If not 0, this is the window from the SYN on, and it decides the scale.
  u32 x_receive_window;
  u16 x_out_of_order_buffers;  ///< 0 leaves the number to the device.
  /// Asks for the connection's last event also while the device waits for MPA_OFFLOAD, and when its
  /// QP is destroyed. The vendor's driver must get none at those times.
  bool x_reports_every_end;
  ConnectionReports reports;
  MpaMode mode;  ///< The newest that the host understands.

  /// The vendor gives the window only with MPA_OFFLOAD, and a window must not shrink. So until then
  /// it is the smallest that needs this scale.
  [[nodiscard]] u32 first_window() const;
  [[nodiscard]] bool is_sound() const;

  using D = TcpOffloadData;
  static constexpr auto kLayout =
      host_layout(nested("tcp", &D::tcp), field<16>("mss", &D::mss),
                  field<8>("window_scale", &D::window_scale), field<8>("side", &D::side),
                  field<16>("syn_bytes", &D::syn_bytes), field<64>("syn_address", &D::syn_address),
                  reserved<20 * 8>(), field<32>("x_receive_window", &D::x_receive_window),
                  field<16>("x_out_of_order_buffers", &D::x_out_of_order_buffers),
                  field<1>("x_reports_every_end", &D::x_reports_every_end), reserved<15>(),
                  reserved<56 * 8>(), nested("reports", &D::reports), reserved<9 * 8>(),
                  field<8>("mode", &D::mode), reserved<6 * 8>());
};

/// The data of MPA_OFFLOAD, which sends the MPA request or the reply. The ramrod's cid is the QP's,
/// unless it rejects.
struct MpaOffloadData {
  bool crc;
  bool rejects;
  bool x_markers;  ///< Asks the peer for markers.
  bool x_sets_traffic_class;
  u8 x_traffic_class;
  u32 ird;
  u32 ord;
  UlpBuffer outgoing;
  u32 tcp_cid;
  MpaMode mode;
  TcpSide side;
  u8 rtr_types;  ///< A mask of `wire::Rtr`.
  ConnectionReports reports;
  u64 shared_queue_address;
  u16 receive_window;  ///< Before it is scaled.
  u8 statistics_queue;

  [[nodiscard]] bool is_sound() const;

  using D = MpaOffloadData;
  static constexpr auto kLayout = host_layout(
      field<8>("crc", &D::crc), field<8>("rejects", &D::rejects),
      field<1>("x_markers", &D::x_markers),
      field<1>("x_sets_traffic_class", &D::x_sets_traffic_class), reserved<6>(),
      field<8>("x_traffic_class", &D::x_traffic_class), reserved<32>(), field<32>("ird", &D::ird),
      field<32>("ord", &D::ord), nested("outgoing", &D::outgoing),
      field<32>("tcp_cid", &D::tcp_cid), field<8>("mode", &D::mode), field<8>("side", &D::side),
      field<3>("rtr_types", &D::rtr_types), reserved<13>(), nested("reports", &D::reports),
      field<64>("shared_queue_address", &D::shared_queue_address), reserved<32>(),
      field<16>("receive_window", &D::receive_window),
      field<8>("statistics_queue", &D::statistics_queue), reserved<9 * 8>());
};

/// The data of CREATE_QP. The rings' PBLs come later, with MPA_OFFLOAD.
struct IwarpCreateQpData {
  bool privileged;
  bool signal_all;
  /// Linux's driver never sets these two, and yet its QPs serve Reads and Writes. So they count
  /// only with `x_limits_rights`.
  bool allow_read;
  bool allow_write;
  bool uses_srq;
  bool x_limits_rights;
  u8 x_max_sges;  ///< 0 for the device's limit.
  u16 pd;
  u16 send_pages;
  u16 receive_pages;
  u64 handle;
  u16 srq;
  u16 send_cq;
  u16 receive_cq;
  u16 dpi;

  [[nodiscard]] bool is_sound() const;
  /// What the data path is given for the send queue or the receive queue.
  [[nodiscard]] CreateQpData half(bool sends) const;

  using D = IwarpCreateQpData;
  static constexpr auto kLayout = host_layout(
      field<1>("privileged", &D::privileged), field<1>("signal_all", &D::signal_all),
      field<1>("allow_read", &D::allow_read), field<1>("allow_write", &D::allow_write),
      reserved<1>(), field<1>("uses_srq", &D::uses_srq), reserved<1>(),
      field<1>("x_limits_rights", &D::x_limits_rights), field<8>("x_max_sges", &D::x_max_sges),
      field<16>("pd", &D::pd), field<16>("send_pages", &D::send_pages),
      field<16>("receive_pages", &D::receive_pages), reserved<64>(),
      field<64>("handle", &D::handle), field<16>("srq", &D::srq), reserved<16>(),
      field<16>("send_cq", &D::send_cq), reserved<16>(), field<16>("receive_cq", &D::receive_cq),
      reserved<16>(), field<16>("dpi", &D::dpi), reserved<10 * 8>());
};

/// The data of MODIFY_QP.
struct IwarpModifyQpData {
  /// `kXTerminate` is an extension: the QP sends a Terminate, and then closes.
  enum class State : u16 { kClosing = 1, kError = 2, kXTerminate = 0x80 };

  State state;
  bool allow_read;
  bool allow_write;
  bool changes_state;
  bool changes_rights;

  [[nodiscard]] constexpr bool is_sound() const {
    return !changes_state || state == State::kClosing || state == State::kError ||
           state == State::kXTerminate;
  }

  using D = IwarpModifyQpData;
  static constexpr auto kLayout = host_layout(
      field<16>("state", &D::state), field<1>("allow_read", &D::allow_read),
      field<1>("allow_write", &D::allow_write), reserved<1>(),
      field<1>("changes_state", &D::changes_state), field<1>("changes_rights", &D::changes_rights),
      reserved<11>(), reserved<44 * 8>());
};

/// What QUERY_QP writes. The ramrod's data is only the address to write it to.
struct IwarpQueryQpOutput {
  bool in_error;

  static constexpr auto kLayout =
      host_layout(field<1>("in_error", &IwarpQueryQpOutput::in_error), reserved<63>());
};

static_assert(kSizeOf<TcpOffloadData> == 208 && kSizeOf<MpaOffloadData> == 96 &&
              kSizeOf<IwarpCreateQpData> == 48 && kSizeOf<IwarpModifyQpData> == 48 &&
              kSizeOf<ConnectionOutput> == 8);

}  // namespace qedsim::hsi
