#include "hal/wire/iwarp/ddp.h"

namespace qedsim::wire {
namespace {

struct ErrorNumbers {
  StreamError error;
  ErrorLayer layer;
  u8 type;
  u8 code;
};

constexpr auto kErrorNumbers = [] {
  using enum StreamError;
  using enum ErrorLayer;
  return std::to_array<ErrorNumbers>({{kLocalCatastrophic, kRdmap, 0, 0},
                                      {kInvalidStag, kRdmap, 1, 0},
                                      {kBaseOrBounds, kRdmap, 1, 1},
                                      {kAccessRights, kRdmap, 1, 2},
                                      {kStagNotAssociated, kRdmap, 1, 3},
                                      {kOffsetWraps, kRdmap, 1, 4},
                                      {kCannotInvalidate, kRdmap, 1, 9},
                                      {kBadRdmapVersion, kRdmap, 2, 5},
                                      {kUnexpectedOpcode, kRdmap, 2, 6},
                                      {kStreamCatastrophic, kRdmap, 2, 7},
                                      {kTaggedInvalidStag, kDdp, 1, 0},
                                      {kTaggedBaseOrBounds, kDdp, 1, 1},
                                      {kTaggedStagNotAssociated, kDdp, 1, 2},
                                      {kTaggedOffsetWraps, kDdp, 1, 3},
                                      {kTaggedVersion, kDdp, 1, 4},
                                      {kInvalidQueue, kDdp, 2, 1},
                                      {kNoBuffer, kDdp, 2, 2},
                                      {kMsnOutOfRange, kDdp, 2, 3},
                                      {kInvalidOffset, kDdp, 2, 4},
                                      {kMessageTooLong, kDdp, 2, 5},
                                      {kUntaggedVersion, kDdp, 2, 6},
                                      {kBadCrc, kMpa, 0, 2},
                                      {kBadMarker, kMpa, 0, 3},
                                      {kInsufficientIrd, kMpa, 0, 6},
                                      {kNoMatchingRtr, kMpa, 0, 7}});
}();

}  // namespace

ByteSpan encode_ddp(ByteSpan out, const DdpHeader& header) {
  out = encode_into(out, header.control);
  return header.control.tagged ? encode_into(out, header.tagged)
                               : encode_into(out, header.untagged);
}

std::optional<DdpSegment> parse_ddp(ByteView ulpdu) {
  DdpHeader header{};
  if (!take(ulpdu, header.control) ||
      !(header.control.tagged ? take(ulpdu, header.tagged) : take(ulpdu, header.untagged))) {
    return std::nullopt;
  }
  return DdpSegment{header, ulpdu};
}

TerminateControl TerminateControl::of(StreamError error) {
  const auto* row = std::ranges::find(kErrorNumbers, error, &ErrorNumbers::error);
  return row != kErrorNumbers.end() ? TerminateControl{row->layer, row->type, row->code}
                                    : TerminateControl{};
}

StreamError TerminateControl::error() const {
  for (const ErrorNumbers& row : kErrorNumbers) {
    if (row.layer == layer && row.type == type && row.code == code) return row.error;
  }
  return StreamError::kNone;
}

std::vector<u8> build_terminate(StreamError error, ByteView offender) {
  TerminateControl control = TerminateControl::of(error);
  // A Terminate for an MPA error or a local error includes no header of the offending segment (RFC
  // 5040, 4.8, figure 10).
  const bool quotes = control.layer != ErrorLayer::kMpa && error != StreamError::kLocalCatastrophic;
  const auto segment = quotes ? parse_ddp(offender) : std::nullopt;
  control.has_length = control.has_ddp_header = segment.has_value();
  control.has_rdmap_header = segment && control.layer == ErrorLayer::kRdmap &&
                             segment->opcode() == RdmapOpcode::kReadRequest &&
                             segment->payload.size() >= kSizeOf<ReadRequest>;
  const auto word = encode(control);
  std::vector<u8> payload(word.begin(), word.end());
  if (!segment) return payload;

  const ByteView quoted = offender.first(segment->header.size() +
                                         (control.has_rdmap_header ? kSizeOf<ReadRequest> : 0));
  payload.resize(word.size() + 2 + quoted.size());
  payload[word.size()] = static_cast<u8>(offender.size() >> 8);
  payload[word.size() + 1] = static_cast<u8>(offender.size());
  std::ranges::copy(quoted, payload.end() - std::ssize(quoted));
  return payload;
}

std::optional<TerminateControl> parse_terminate(ByteView payload) {
  const auto control = decode<TerminateControl>(payload);
  // Linux's siw reverses the order of the bit fields. Its form is recognized by its flags, which
  // then fall in bits that the RFC reserves.
  if (!control || payload[2] == 0 || payload[2] > 7) return control;
  return TerminateControl{
      ErrorLayer{control->type}, static_cast<u8>(control->layer), control->code,
      (payload[2] & 1) != 0,     (payload[2] & 2) != 0,           (payload[2] & 4) != 0};
}

std::optional<std::string> describe_ddp(const DdpSegment& segment) {
  const DdpHeader& header = segment.header;
  std::string text = fmt::format("rdmap_{}", name_of(segment.opcode()));
  if (segment.opcode() == RdmapOpcode::kTerminate) {
    const auto control = parse_terminate(segment.payload);
    if (!control) return std::nullopt;
    text += fmt::format(" layer={} type={} code={}", static_cast<u8>(control->layer), control->type,
                        control->code);
    if (control->error() == StreamError::kNone) return text;
    return text + fmt::format(" ({})", name_of(control->error()));
  }

  text +=
      header.control.tagged ? describe(header.tagged) : fmt::format(" msn={}", header.untagged.msn);
  if (segment.opcode() == RdmapOpcode::kReadRequest) {
    const auto request = decode<ReadRequest>(segment.payload);
    return request ? std::optional(text + describe(*request)) : std::nullopt;
  }
  if (!header.control.tagged) text += fmt::format(" offset={}", header.untagged.offset);
  if (invalidates(segment.opcode()))
    text += fmt::format(" invalidate_key={:#x}", header.untagged.invalidate_key);
  return text +
         fmt::format("{} payload={}", header.control.last ? " last" : "", segment.payload.size());
}

}  // namespace qedsim::wire
