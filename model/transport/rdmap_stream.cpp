#include "model/transport/rdmap_stream.h"

#include <utility>

namespace qedsim::transport {
namespace {

using wire::RdmapOpcode;
using wire::StreamError;

constexpr bool runs_past_the_end(u64 address, u64 length) {
  return length != 0 && address + (length - 1) < address;
}

StreamError check_read_request(const wire::DdpSegment& segment,
                               const RdmapReceiver::Resources& resources) {
  if (!resources.has_read_slot) return StreamError::kNoBuffer;
  if (segment.payload.size() > kSizeOf<wire::ReadRequest>) return StreamError::kMessageTooLong;
  const auto read = decode<wire::ReadRequest>(segment.payload);
  if (!read || !segment.header.control.last) return StreamError::kStreamCatastrophic;
  if (read->length != 0 && !resources.allow_read) return StreamError::kAccessRights;
  return runs_past_the_end(read->source_address, read->length) ? StreamError::kOffsetWraps
                                                               : StreamError::kNone;
}

}  // namespace

RdmapSender::Cut RdmapSender::cut(const RdmapMessage& message, u32 max_ulpdu, u32 max_payload) {
  Cut cut{{.control = {.tagged = wire::is_tagged(message.opcode), .opcode = message.opcode}},
          offset_};
  wire::DdpHeader& header = cut.header;
  cut.length = std::min({message.length - offset_, max_ulpdu - header.size(), max_payload});
  header.control.last = offset_ + cut.length == message.length;
  if (header.control.tagged) {
    header.tagged = {message.place.key, message.place.address + offset_};
  } else {
    const u32 queue = wire::queue_of(message.opcode);
    header.untagged = {wire::invalidates(message.opcode) ? message.place.key : 0, queue,
                       messages_[queue] + 1, offset_};
    if (header.control.last) ++messages_[queue];
  }
  offset_ = header.control.last ? 0 : offset_ + cut.length;
  return cut;
}

StreamError RdmapReceiver::check(const wire::DdpSegment& segment,
                                 const Resources& resources) const {
  const wire::DdpControl& control = segment.header.control;
  if (control.ddp_version != wire::kDdpVersion)
    return control.tagged ? StreamError::kTaggedVersion : StreamError::kUntaggedVersion;
  if (!control.tagged && segment.header.untagged.queue >= wire::kDdpQueues)
    return StreamError::kInvalidQueue;
  if (control.rdmap_version != wire::kRdmapVersion) return StreamError::kBadRdmapVersion;
  if (control.opcode > RdmapOpcode::kTerminate || control.tagged != wire::is_tagged(control.opcode))
    return StreamError::kUnexpectedOpcode;
  if (!control.tagged) return check_untagged(segment, resources);

  if (control.opcode == RdmapOpcode::kReadResponse) {
    return resources.awaited ? check_response(segment, *resources.awaited)
                             : StreamError::kUnexpectedOpcode;
  }
  if (!segment.payload.empty() && !resources.allow_write) return StreamError::kAccessRights;
  return runs_past_the_end(segment.header.tagged.address, segment.payload.size())
             ? StreamError::kTaggedOffsetWraps
             : StreamError::kNone;
}

StreamError RdmapReceiver::check_untagged(const wire::DdpSegment& segment,
                                          const Resources& resources) const {
  const wire::UntaggedPlace& place = segment.header.untagged;
  if (place.queue != wire::queue_of(segment.opcode())) return StreamError::kInvalidQueue;
  // A Terminate is its sender's last message (RFC 5040, 5.4), so it ends the stream whatever its
  // MSN and offset are.
  if (segment.opcode() == RdmapOpcode::kTerminate) return StreamError::kNone;
  if (place.msn != messages_[place.queue] + 1) return StreamError::kMsnOutOfRange;
  const bool is_send = wire::is_send(segment.opcode());
  if (place.offset != (is_send ? send_offset_ : 0)) return StreamError::kInvalidOffset;
  if (!is_send) return check_read_request(segment, resources);
  return resources.has_receive ? StreamError::kNone : StreamError::kNoBuffer;
}

/// The STag and the offset of an empty segment are not checked (RFC 5041, 5.2).
StreamError RdmapReceiver::check_response(const wire::DdpSegment& segment,
                                          const wire::ReadRequest& read) const {
  const wire::TaggedPlace& place = segment.header.tagged;
  const u32 left = read.length - response_offset_;
  if (!segment.payload.empty()) {
    if (place.key != read.sink_key) return StreamError::kTaggedInvalidStag;
    if (place.address != read.sink_address + response_offset_ || segment.payload.size() > left)
      return StreamError::kTaggedBaseOrBounds;
  }
  const bool ends_early = segment.header.control.last && segment.payload.size() != left;
  return ends_early ? StreamError::kStreamCatastrophic : StreamError::kNone;
}

u32 RdmapReceiver::accept(const wire::DdpSegment& segment) {
  const wire::DdpControl& control = segment.header.control;
  if (!control.tagged && control.last) ++messages_[segment.header.untagged.queue];
  if (!wire::is_send(control.opcode) && control.opcode != RdmapOpcode::kReadResponse) return 0;
  u32& offset = control.tagged ? response_offset_ : send_offset_;
  return std::exchange(offset,
                       control.last ? 0 : offset + static_cast<u32>(segment.payload.size()));
}

wire::Rtr rtr_type_of(const wire::DdpSegment& segment) {
  using enum wire::Rtr;
  if (!segment.header.control.last) return kNone;
  if (segment.opcode() == RdmapOpcode::kReadRequest) {
    const auto read = decode<wire::ReadRequest>(segment.payload);
    return read && read->length == 0 ? kRead : kNone;
  }
  if (!segment.payload.empty()) return kNone;
  if (segment.opcode() == RdmapOpcode::kWrite) return kWrite;
  return segment.opcode() == RdmapOpcode::kSend ? kSend : kNone;
}

}  // namespace qedsim::transport
