// The parameters that a user passes to the connection manager, and the events that it gets back.
#pragma once

#include "hal/wire/roce/cm.h"
#include "sim/drivers/cm/ece.h"
#include "sim/drivers/verbs/queue_pair.h"

namespace qedsim::cm {

class Id;

struct SocketAddress {
  wire::Gid ip;
  u16 port;
};

/// Each port space has its own 65,535 ports, as TCP and UDP do.
enum class PortSpace : u8 { kConnected, kDatagram };

struct ConnectParams {
  /// A connect request holds up to 56 bytes, and an accept up to 196.
  ByteView private_data;
  /// The side that accepts takes the MTU, priority, ACK timeout and retry count from the request.
  /// The RNR retry count applies to the peer's QP. `ecn_capable` and `allow_flush` limit the
  /// options that ECE may agree to.
  verbs::ConnectOptions qp;
  /// If true, a RoCE id does not change the QP's state. The user does that, as a program that uses
  /// librdmacm does.
  bool user_moves_qp = false;
};

/// The peer and the attributes with which a RoCE QP must be connected.
struct QpTerms {
  verbs::Endpoint peer;
  verbs::ConnectOptions options;
};

struct DatagramService {
  u32 qp_number;
  u32 qkey;
};

enum class EventType : u8 {
  kAddressResolved,
  kAddressError,    ///< No host answered ARP or neighbour discovery.
  kConnectRequest,  ///< A listener has received a request.
  /// Comes only with `user_moves_qp`. Move the QP to RTS, and call `establish`.
  kConnectResponse,
  kEstablished,
  kRejected,
  kUnreachable,  ///< The last retry timed out, or a look-up was refused.
  /// This side failed, for example in a QP state change or because the REP has another ECE vendor
  /// ID.
  kConnectError,
  kDisconnected,
  kTimewaitExit,  ///< No packet of the old connection can still be in flight.
};

struct Event {
  EventType type;
  /// The id that the event is for. For kConnectRequest, this is the listener.
  Id* id;
  /// For kConnectRequest, the new id, which is on the listener's channel. Destroying it rejects the
  /// request.
  std::unique_ptr<Id> request;
  /// The peer's private data. CM messages carry no length for it, so it is padded with zeros.
  std::vector<u8> private_data;
  /// For kRejected, the reason that the peer sent. For kConnectError, the reason sent to the peer.
  wire::RejectReason reason{};
  /// The UD QP that was found, for kEstablished after `look_up`.
  DatagramService service{};
  /// The peer's initiator depth and responder resources: how many RDMA READs it will have
  /// outstanding, and how many it can serve. They are set for kConnectRequest, and for kEstablished
  /// after `connect`.
  u8 peer_outbound_reads = hsi::kMaxOutboundReads;
  u8 peer_inbound_reads = hsi::kMaxInboundReads;
};

}  // namespace qedsim::cm
