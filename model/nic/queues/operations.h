// The operations that an engine hands on. Those that follow from received packets go to `scatter`,
// and outgoing packets go to `gather`. Each of the two keeps an engine's operations in order.
#pragma once

#include <memory>
#include <variant>

#include "hal/base/pooled.h"
#include "model/nic/completion/cq_writer.h"
#include "model/nic/iwarp/stream_tokens.h"
#include "model/nic/port/departure.h"
#include "model/nic/port/frame_summary.h"

namespace qedsim::nic {

/// The queue on whose behalf an operation is done, and which is blamed if its DMA fails.
struct Origin {
  u16 icid;
  u16 request;  ///< The send WQE that it is for; for a responder, the low bits of the PSN.
  Generation generation;

  static void fields(auto& origin, auto&& field) {
    const bool has_queue = origin.generation != Generation::kNone;
    show_qp(field, has_queue ? std::optional(origin.icid) : std::nullopt);
    field("request", origin.request);
  }
};

/// For an operation that goes ahead even after a transfer has failed.
inline constexpr Origin kNoOrigin{};

/// Received payload, from `offset` in `data` on, that is to be written to `segments`.
struct Placement final : Pooled<Placement> {
  Buffer data;
  u32 offset;
  Segments segments;

  static void fields(auto& placement, auto&& field) {
    u32 length = 0;
    for (const Segment& segment : placement.segments.view()) length += segment.length;
    field("length", length);
  }
};

struct Atomic {
  wire::Operation operation;
  wire::AtomicEth operands;
  Segment word;

  static void fields(auto& atomic, auto&& field) {
    field("operation", atomic.operation);
    field("address", atomic.word.address);
  }
};

/// Holds one operation in `gather` back until `scatter` has dealt with all that came before it.
enum class Barrier : u8 {
  kWritesIssued,  ///< Enough for a DMA read of the same memory, which PCIe keeps behind them.
  kWritesLanded,  ///< For an answer that tells the peer or the host that the data is there.
};

enum class BarrierResult : u8 { kPassed, kWriteFailed };

struct ScatterOperation {
  Origin origin;
  std::variant<Barrier, std::unique_ptr<Placement>, Atomic, Completion, Confirmation> what;

  static void fields(auto& operation, auto&& field) {
    field("", operation.origin);
    field("kind", operation.what);
  }
};

/// An outgoing RoCE frame or DDP segment, whose payload is to be read from `segments`.
struct Packet final : Pooled<Packet> {
  struct ToPort {
    /// What the requester is to be told when the frame has left.
    std::optional<Departure> departure;
  };
  struct ToLoopback {};
  struct ToStream {
    StreamId stream;
    bool closes;  ///< It has no bytes, and stands for the FIN.
  };

  Buffer bytes;
  u32 payload_offset = 0;
  /// What it holds of the scheduler's transmit window, unless it was sent without a turn.
  std::optional<u32> window_bytes;
  std::variant<ToPort, ToLoopback, ToStream> destination;
  bool is_unread_resend = false;  ///< The requester must be told when the payload has been read.
  Segments segments;

  static void fields(auto& packet, auto&& field) {
    const FrameSummary summary = std::holds_alternative<ToStream>(packet.destination)
                                     ? FrameSummary::of_ulpdu(packet.bytes)
                                     : FrameSummary::of_frame(packet.bytes, field.place());
    summary.show_packet(field);
    field("destination_qp", platform::QpNumbers::kBits, summary.qp);
  }
};
using PacketPtr = std::unique_ptr<Packet>;

// When a send queue has taken a key away, it waits until the DMA that used the key has ended. Both
// carry the send queue's icid.
struct DmaDrainRequest {
  u16 icid;

  static void fields(auto& request, auto&& field) { show_qp(field, request.icid); }
};
struct DmaDrained {
  u16 icid;

  static void fields(auto& drained, auto&& field) { show_qp(field, drained.icid); }
};

/// This is not the fence of a WQE. It is answered once all the DMA that its engine has asked for so
/// far has ended.
struct DmaFence {
  std::variant<DmaDrained, platform::ControlReply> answer;
};

struct GatherOperation {
  Origin origin;
  bool has_barrier;
  std::variant<PacketPtr, DmaFence> what;

  static void fields(auto& operation, auto&& field) {
    field("", operation.origin);
    field("has_barrier", operation.has_barrier);
    field("kind", operation.what);
  }
};

}  // namespace qedsim::nic
