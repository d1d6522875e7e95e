// What travels inline and what in chunks (RFC 8166, 3.4 and 3.5). These are decisions only: nothing
// here touches a device.
#pragma once

#include "hal/wire/ulp/rpc_rdma.h"

namespace qedsim::rpc {

using namespace wire::rpc;

enum class Dialect : u8 {
  kRfc8166,
  /// Inline bulk data is aligned by RDMA_MSGP. The client offers no chunks for a reply: it reads a
  /// long one from the server, and then says RDMA_DONE.
  kRfc5666,
};

/// What the two ends of a connection have settled on, as one of them sees it.
struct Terms {
  Dialect dialect = Dialect::kRfc8166;
  u32 send_threshold = PrivateData::kSizeStep;
  u32 receive_threshold = PrivateData::kSizeStep;
  bool remote_invalidation = false;
  /// The most that one registration covers.
  u32 segment_bytes = 0;
};

/// The most that a procedure can return.
struct ReplyBound {
  u32 bytes = 512;  ///< Of the encoded results, without bulk data.
  u32 bulk = 0;     ///< Of the data of their first Bulk.
};

/// A message, and the memory that its sender must open to the peer. Until then each segment has no
/// handle, and its offset is into that memory, which begins with the RPC message if there is a
/// Read list.
struct Offer {
  RdmaHeader header;
  std::vector<u8> payload;
  u64 memory_bytes = 0;
};

/// Empty if even the header would exceed the inline threshold.
std::optional<Offer> plan_call(const xdr::Stream& call, u32 xid, ReplyBound bound,
                               const Terms& terms);

/// Sends `message` inline if it fits, else its bulk data in Read chunks, else all of it in a Read
/// chunk at position zero. `offer` has the rest of the header, and memory from `message`'s end on.
std::optional<Offer> plan_reads(const xdr::Stream& message, Offer offer, const Terms& terms);

/// An RDMA READ or WRITE between a segment and local memory.
struct Move {
  u64 local_offset;
  Segment remote;

  bool operator==(const Move&) const = default;
};

/// How a receiver puts an RPC message together again.
struct Assembly {
  struct Copy {
    u64 offset;
    ByteView bytes;
  };

  u64 length = 0;
  std::vector<Copy> copies;  ///< From the payload, and pads.
  std::vector<Move> reads;
};

/// Empty if the Read list is impossible, or the result longer than `most`.
std::optional<Assembly> plan_assembly(const RdmaMessage& message, u64 most);

/// A reply, and the RDMA WRITEs that go before it.
struct Delivery {
  RdmaHeader header;
  std::vector<u8> payload;
  std::vector<u8> written;  ///< What the offsets of `writes` are into.
  std::vector<Move> writes;
};

/// Fills the chunks that `call` offers. Empty if the reply does not fit them and the threshold.
std::optional<Delivery> plan_reply(const xdr::Stream& reply, const RdmaHeader& call,
                                   const Terms& terms);

/// Whether a reply's chunks are those that were offered, and no longer.
bool returns_offered_chunks(const RdmaHeader& reply, const RdmaHeader& call);

enum class Verdict : u8 { kExecute, kRelease, kDiscard, kRefuseVersion, kRefuseChunks };

struct Screened {
  Verdict verdict;
  FixedHeader fixed;
  RdmaMessage message;  ///< To execute.
  Assembly assembly;    ///< Likewise.
};

/// What a server is to do with a SEND (RFC 8166, 4.5 and 4.6).
Screened screen_call(ByteView bytes, Dialect dialect, u64 most);

/// How to read the RPC message of `header`.
xdr::Alignment alignment_of(const RdmaHeader& header);

/// Calls `visit(segment, peer_writes)` on every segment.
void for_each_segment(auto& header, const auto& visit) {
  for (auto& segment : header.reads) visit(segment.target, false);
  for (auto& chunk : header.writes) {
    for (auto& segment : chunk) visit(segment, true);
  }
  if (!header.reply) return;
  for (auto& segment : *header.reply) visit(segment, true);
}

}  // namespace qedsim::rpc
