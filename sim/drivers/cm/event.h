// What a user of the connection manager gives it and is told.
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

/// Each has its own 65,535 ports, as TCP and UDP do.
enum class PortSpace : u8 { kConnected, kDatagram };

struct ConnectParams {
  /// Up to 56 bytes to connect, and 196 to accept.
  ByteView private_data;
  /// The side that accepts takes the MTU, priority, ACK timeout and retry count from the request.
  /// The RNR retry count is for the peer's QP. `ecn_capable` and `allow_flush` are what ECE may
  /// agree to.
  verbs::ConnectOptions qp;
  /// On RoCE, the id then leaves the QP alone, as it does for a program that uses librdmacm.
  bool user_moves_qp = false;
};

/// What a RoCE QP is to be connected with.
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
  kAddressError,     ///< Nobody answers for the address.
  kConnectRequest,   ///< For a listener.
  kConnectResponse,  ///< Only with `user_moves_qp`: move it, and call `establish`.
  kEstablished,
  kRejected,
  kUnreachable,   ///< No answer came, after every retry; or a look-up was refused.
  kConnectError,  ///< This side could not go on: a QP would not move, or ECE named a stranger.
  kDisconnected,
  kTimewaitExit,  ///< No packet of the old connection can still be on its way.
};

struct Event {
  EventType type;
  /// Whose event it is. For kConnectRequest, the listener.
  Id* id;
  /// For kConnectRequest: the new id, on the listener's channel. To drop it is to reject it.
  std::unique_ptr<Id> request;
  /// From the peer. The length does not cross the wire, so it is padded with zeros.
  std::vector<u8> private_data;
  /// For kRejected, the peer's; for kConnectError, the one that the peer was given.
  wire::RejectReason reason{};
  /// For kEstablished after `look_up`.
  DatagramService service{};
  /// For kConnectRequest, and for kEstablished after `connect`: the reads that the peer means to
  /// have outstanding, and those that it can serve.
  u8 peer_outbound_reads = hsi::kMaxOutboundReads;
  u8 peer_inbound_reads = hsi::kMaxInboundReads;
};

}  // namespace qedsim::cm
