// The transport header of RPC-over-RDMA version 1 (RFC 8166, 4), and the private data with which
// its connections are made (RFC 8797).
#pragma once

#include "hal/wire/ulp/onc_rpc.h"

namespace qedsim::wire::rpc {

inline constexpr u32 kRdmaVersion = 1;
/// The size of a header with three empty chunk lists.
inline constexpr u32 kLeastHeaderBytes = 7 * xdr::kUnit;

enum class RdmaProc : u8 { kRdmaMsg, kRdmaNomsg, kRdmaMsgp, kRdmaDone, kRdmaError };
enum class RdmaError : u8 { kErrVers = 1, kErrChunk = 2 };

struct Segment {
  u32 handle = 0;
  u32 length = 0;
  u64 offset = 0;

  bool operator==(const Segment&) const = default;
  static void xdr(auto& self, auto& code) { code(self.handle, self.length, self.offset); }
};

/// The read segments that have the same position form one Read chunk.
struct ReadSegment {
  u32 position = 0;
  Segment target;

  static void xdr(auto& self, auto& code) { code(self.position, self.target); }
};

/// A Write chunk or a Reply chunk.
using Chunk = std::vector<Segment>;

u64 length_of(const Chunk& chunk);

/// The four words that every version of the protocol begins with.
struct FixedHeader {
  u32 xid = 0;
  u32 version = kRdmaVersion;
  u32 credits = 0;
  u32 procedure = 0;

  static void xdr(auto& self, auto& code) {
    code(self.xid, self.version, self.credits, self.procedure);
  }
};

struct RdmaHeader {
  u32 xid = 0;
  u32 version = kRdmaVersion;
  u32 credits = 0;
  RdmaProc procedure = RdmaProc::kRdmaMsg;

  u32 alignment = 0;  ///< Used only by RDMA_MSGP.
  u32 threshold = 0;  ///< Used only by RDMA_MSGP.
  xdr::List<ReadSegment> reads;
  xdr::List<Chunk> writes;
  std::optional<Chunk> reply;

  RdmaError error = RdmaError::kErrChunk;
  VersionRange supported;  ///< Used only with ERR_VERS.

  static void xdr(auto& self, auto& code) {
    code(self.xid, self.version, self.credits, self.procedure);
    // ERR_VERS repeats the version that it refuses (4.5.1).
    if (self.version != kRdmaVersion && self.procedure != RdmaProc::kRdmaError) return code.fail();
    switch (self.procedure) {
      case RdmaProc::kRdmaMsgp: code(self.alignment, self.threshold); [[fallthrough]];
      case RdmaProc::kRdmaMsg:
      case RdmaProc::kRdmaNomsg: return code(self.reads, self.writes, self.reply);
      case RdmaProc::kRdmaDone: return;
      case RdmaProc::kRdmaError:
        code(self.error);
        if (self.error == RdmaError::kErrVers) return code(self.supported);
        if (self.error == RdmaError::kErrChunk) return;
    }
    code.fail();
  }
};

/// What one SEND carries.
struct RdmaMessage {
  RdmaHeader header;
  ByteView payload;
};

std::optional<RdmaMessage> parse_rdma_message(ByteView bytes);
std::vector<u8> build_rdma_message(const RdmaHeader& header, ByteView payload = {});
u64 size_of(const RdmaHeader& header);

/// A connection's private data. The defaults apply to a peer that sends none.
struct PrivateData {
  static constexpr u32 kSizeStep = 1024;
  static constexpr u32 kLargestSize = 256 * kSizeStep;

  bool remote_invalidation = false;
  u32 send_size = kSizeStep;
  u32 receive_size = kSizeStep;

  bool operator==(const PrivateData&) const = default;
};

/// Searches at every offset, since other layers may put their own data in front (RFC 8797, 5.2).
std::optional<PrivateData> find_private_data(ByteView bytes);
Bytes<8> build_private_data(const PrivateData& data);

}  // namespace qedsim::wire::rpc
