// DDP (RFC 5041) and RDMAP (RFC 5040), whose headers share their first bytes.
#pragma once

#include <vector>

#include "hal/base/layout.h"

namespace qedsim::wire {

inline constexpr u8 kDdpVersion = 1;
inline constexpr u8 kRdmapVersion = 1;

enum class RdmapOpcode : u8 {
  kWrite,
  kReadRequest,
  kReadResponse,
  kSend,
  kSendInv,
  kSendSe,
  kSendSeInv,
  kTerminate,
};

constexpr bool is_tagged(RdmapOpcode opcode) {
  return opcode == RdmapOpcode::kWrite || opcode == RdmapOpcode::kReadResponse;
}
constexpr bool is_send(RdmapOpcode opcode) {
  return opcode >= RdmapOpcode::kSend && opcode <= RdmapOpcode::kSendSeInv;
}
constexpr bool invalidates(RdmapOpcode opcode) {
  return opcode == RdmapOpcode::kSendInv || opcode == RdmapOpcode::kSendSeInv;
}
constexpr bool is_solicited(RdmapOpcode opcode) {
  return opcode == RdmapOpcode::kSendSe || opcode == RdmapOpcode::kSendSeInv;
}

/// Sends, Read Requests and Terminates each have an untagged queue, with MSNs that count from 1.
inline constexpr u32 kDdpQueues = 3;
constexpr u32 queue_of(RdmapOpcode opcode) {
  return is_send(opcode) ? 0 : opcode == RdmapOpcode::kReadRequest ? 1 : 2;
}

struct DdpControl {
  bool tagged;
  bool last;
  u8 ddp_version = kDdpVersion;
  u8 rdmap_version = kRdmapVersion;
  RdmapOpcode opcode;

  using C = DdpControl;
  static constexpr auto kLayout = wire_layout(
      field<1>("tagged", &C::tagged), field<1>("last", &C::last), reserved<4>(),
      field<2>("ddp_version", &C::ddp_version), field<2>("rdmap_version", &C::rdmap_version),
      reserved<2>(), field<4>("opcode", &C::opcode));
};

/// An STag and a tagged offset.
struct TaggedPlace {
  u32 key;
  u64 address;

  static constexpr auto kLayout =
      wire_layout(field<32>("key", &TaggedPlace::key), field<64>("address", &TaggedPlace::address));
};

struct UntaggedPlace {
  u32 invalidate_key;
  u32 queue;
  u32 msn;
  u32 offset;

  using P = UntaggedPlace;
  static constexpr auto kLayout =
      wire_layout(field<32>("invalidate_key", &P::invalidate_key), field<32>("queue", &P::queue),
                  field<32>("msn", &P::msn), field<32>("offset", &P::offset));
};

/// The whole payload of a Read Request.
struct ReadRequest {
  u32 sink_key;
  u64 sink_address;
  u32 length;
  u32 source_key;
  u64 source_address;

  using R = ReadRequest;
  static constexpr auto kLayout =
      wire_layout(field<32>("sink_key", &R::sink_key), field<64>("sink_address", &R::sink_address),
                  field<32>("read_length", &R::length), field<32>("source_key", &R::source_key),
                  field<64>("source_address", &R::source_address));
};

/// `control.tagged` selects whether `tagged` or `untagged` is valid.
struct DdpHeader {
  DdpControl control;
  TaggedPlace tagged;
  UntaggedPlace untagged;

  [[nodiscard]] constexpr u32 size() const {
    return kSizeOf<DdpControl> + (control.tagged ? kSizeOf<TaggedPlace> : kSizeOf<UntaggedPlace>);
  }
};

/// Returns the rest of `out`.
ByteSpan encode_ddp(ByteSpan out, const DdpHeader& header);

/// What one FPDU carries.
struct DdpSegment {
  DdpHeader header;
  ByteView payload;

  [[nodiscard]] RdmapOpcode opcode() const { return header.control.opcode; }
};

/// Returns nothing if the ULPDU is shorter than its DDP header.
std::optional<DdpSegment> parse_ddp(ByteView ulpdu);

/// The errors that a Terminate can report (RFC 5040, 4.8; RFC 5041, 7.2; RFC 5044, 8; RFC 6581, 8).
enum class StreamError : u8 {
  kNone,
  // RDMAP
  kLocalCatastrophic,
  kInvalidStag,
  kBaseOrBounds,
  kAccessRights,
  kStagNotAssociated,
  kOffsetWraps,
  kCannotInvalidate,
  kBadRdmapVersion,
  kUnexpectedOpcode,
  kStreamCatastrophic,
  // DDP
  kTaggedInvalidStag,
  kTaggedBaseOrBounds,
  kTaggedStagNotAssociated,
  kTaggedOffsetWraps,
  kTaggedVersion,
  kInvalidQueue,
  kNoBuffer,
  kMsnOutOfRange,
  kInvalidOffset,
  kMessageTooLong,
  kUntaggedVersion,
  // MPA
  kBadCrc,
  kBadMarker,
  kInsufficientIrd,
  kNoMatchingRtr,
};

enum class ErrorLayer : u8 { kRdmap, kDdp, kMpa };

struct TerminateControl {
  ErrorLayer layer;
  u8 type;
  u8 code;
  bool has_length;
  bool has_ddp_header;
  bool has_rdmap_header;

  static TerminateControl of(StreamError error);
  /// Returns `kNone` for a layer, type and code that this model never sends.
  [[nodiscard]] StreamError error() const;
  /// Whether the error concerns an STag: an RDMAP remote protection error or a DDP tagged buffer
  /// error.
  [[nodiscard]] constexpr bool is_protection() const {
    return layer != ErrorLayer::kMpa && type == 1;
  }

  using C = TerminateControl;
  static constexpr auto kLayout = wire_layout(
      field<4>("layer", &C::layer), field<4>("type", &C::type), field<8>("code", &C::code),
      field<1>("has_length", &C::has_length), field<1>("has_ddp_header", &C::has_ddp_header),
      field<1>("has_rdmap_header", &C::has_rdmap_header), reserved<13>());
};

/// Builds a Terminate's payload, which includes the headers of the ULPDU `offender`, if given.
std::vector<u8> build_terminate(StreamError error, ByteView offender = {});
/// Also accepts the reversed bit fields that Linux's siw sends.
std::optional<TerminateControl> parse_terminate(ByteView payload);

/// Formats the opcode and the fields. Returns nothing if a Read Request or a Terminate is too
/// short.
std::optional<std::string> describe_ddp(const DdpSegment& segment);

}  // namespace qedsim::wire
