// Decides which parts of an RPC message are sent inline and which in chunks (RFC 8166, 3.4 and
// 3.5). Nothing here uses a device.
#pragma once

#include "hal/wire/ulp/rpc_rdma.h"

namespace qedsim::rpc {

using namespace wire::rpc;

enum class Dialect : u8 {
  kRfc8166,
  /// Inline bulk data is aligned by RDMA_MSGP. The client offers no chunks for a reply: it reads a
  /// long reply from the server, and then sends RDMA_DONE.
  kRfc5666,
};

/// The negotiated parameters of a connection, as seen from one end.
struct Terms {
  Dialect dialect = Dialect::kRfc8166;
  u32 send_threshold = PrivateData::kSizeStep;
  u32 receive_threshold = PrivateData::kSizeStep;
  bool remote_invalidation = false;
  /// The most bytes that one registration covers.
  u32 segment_bytes = 0;
};

/// The upper bound on the size of a procedure's results.
struct ReplyBound {
  u32 bytes = 512;  ///< The size of the encoded results, without bulk data.
  u32 bulk = 0;     ///< The size of the data in the results' first Bulk field.
};

/// A message to send, and the size of the memory that the sender must register for the peer. Before
/// registration a segment has no handle, and its offset is relative to that memory. If there is a
/// Read list, the memory begins with the RPC message.
struct Offer {
  RdmaHeader header;
  std::vector<u8> payload;
  u64 memory_bytes = 0;
};

/// Chooses the chunks of a call. Returns nothing if the header alone exceeds the inline threshold.
std::optional<Offer> plan_call(const xdr::Stream& call, u32 xid, ReplyBound bound,
                               const Terms& terms);

/// Plans to send `message` inline if it fits. Otherwise its bulk data goes in Read chunks, or, if
/// the rest is still too long, all of it goes in a Position Zero Read chunk. `offer` supplies the
/// rest of the header, and any memory that it has reserved lies after `message`.
std::optional<Offer> plan_reads(const xdr::Stream& message, Offer offer, const Terms& terms);

/// An RDMA READ or WRITE between a segment and local memory.
struct Move {
  u64 local_offset;
  Segment remote;

  bool operator==(const Move&) const = default;
};

/// The copies and RDMA READs with which a receiver reassembles an RPC message.
struct Assembly {
  struct Copy {
    u64 offset;
    ByteView bytes;
  };

  u64 length = 0;
  std::vector<Copy> copies;  ///< The inline payload and the XDR padding.
  std::vector<Move> reads;
};

/// Returns nothing if the Read list is invalid, or if the message would be longer than `max_bytes`.
std::optional<Assembly> plan_assembly(const RdmaMessage& message, u64 max_bytes);

/// A reply, and the RDMA WRITEs that go before it.
struct Delivery {
  RdmaHeader header;
  std::vector<u8> payload;
  std::vector<u8> written;  ///< The source data of `writes`, whose offsets refer to it.
  std::vector<Move> writes;
};

/// Fills the chunks that `call` offers. Empty if the reply does not fit them and the threshold.
std::optional<Delivery> plan_reply(const xdr::Stream& reply, const RdmaHeader& call,
                                   const Terms& terms);

/// Returns whether each chunk of a reply was offered by the call, and is within the offered length.
bool returns_offered_chunks(const RdmaHeader& reply, const RdmaHeader& call);

enum class Verdict : u8 { kExecute, kRelease, kDiscard, kRefuseVersion, kRefuseChunks };

struct Screened {
  Verdict verdict;
  FixedHeader fixed;
  RdmaMessage message;  ///< Set only for kExecute.
  Assembly assembly;    ///< Set only for kExecute.
};

/// Decides how a server must handle a received SEND (RFC 8166, 4.5 and 4.6).
Screened screen_call(ByteView bytes, Dialect dialect, u64 max_bytes);

/// Returns the alignment rule for decoding the RPC message that follows `header`.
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
