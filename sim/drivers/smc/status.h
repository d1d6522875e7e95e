#pragma once

#include "hal/base/units.h"

namespace qedsim::smc {

enum class Status : u8 {
  kOk,
  kEndOfStream,  ///< The peer has shut down, and all that it wrote has been read.
  kHalted,       ///< The run is over.
  /// This end has closed the socket or never connected it. A write also gets this after `shutdown`.
  kClosed,
  kReset,
  kLinksLost,  ///< The link group has ended.
  kHandshakeTimeout,
  kProtocolError,  ///< The peer sent a malformed or out-of-order CLC message.
  // The remaining statuses come from TCP.
  kUnreachable,
  kRefused,
  kRetryExceeded,
};

struct Transfer {
  Status status;
  std::size_t bytes;  ///< The bytes transferred, even if the status is an error.
};

struct Options {
  /// The size of the RMB and of the send buffer. It is rounded up to a power of two, and to at
  /// least 16 KiB.
  u32 buffer = 256_KiB;
  // The connection that makes first contact sets the remaining options for its link group.
  u32 mtu = 1024;
  u32 ack_timeout_ms = 64;
  u8 retry_count = 7;
  /// After ending a link group, keep its QPs until the peer's own DELETE LINK arrives. Linux first
  /// aborts its remaining connections, and on rxe it waits forever for those aborts to be
  /// acknowledged.
  bool awaits_peer_delete = false;
};

}  // namespace qedsim::smc
