// What the firmware and the data path tell each other about a stream, which is one iWARP
// connection: TCP, and MPA on top of it.
#pragma once

#include "hal/hsi/iwarp.h"

namespace qedsim::platform {

/// Every stream ends with `kEnded` or `kQpFailed`.
enum class StreamEvent : u8 {
  kConnected,  ///< The TCP handshake is complete. Only the active side reports this.
  kMpaFrameArrived,
  kHandshakeComplete,
  kException,
  kEnded,  ///< The stream has ended without ever being attached to a QP.
  kQpFailed,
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

struct TcpOpening {
  wire::TcpPath path;
  u16 mss;
  u32 receive_window;
  u16 out_of_order_buffers;  ///< 0 for the number that the block's parameter gives.
  bool timestamps;
  bool delayed_ack;
};

/// One step of the MPA handshake.
struct MpaStep {
  /// What the data path does after it has sent the frame, if there is one.
  enum class Then : u8 {
    kAwaitReply,
    kStart,  ///< Attach the stream to the QP, with the negotiated `terms`.
    kClose,
  };

  Then then;
  u8 traffic_class;
  u32 receive_window;  ///< The window grows to this, if it is smaller.

  // Only for `kStart`.
  u16 icid;
  wire::MpaTerms terms;
  u64 shared_queue_address;
  u8 statistics_queue;
};

}  // namespace qedsim::platform
