#include "sim/drivers/rpc/chunks.h"

#include <deque>

namespace qedsim::rpc {
namespace {

// The alignment and threshold in an RDMA_MSGP header. Our receive buffers are contiguous, so
// alignment beyond a cache line would not help.
constexpr u32 kPaddedAlignment = 64;
constexpr u32 kPaddedThreshold = 256;

Chunk cut_into_segments(u64 offset, u64 length, const Terms& terms) {
  Chunk chunk;
  for (u64 done = 0; done < length; done += terms.segment_bytes) {
    chunk.push_back({.length = static_cast<u32>(std::min<u64>(terms.segment_bytes, length - done)),
                     .offset = offset + done});
  }
  return chunk;
}

Chunk reserve(Offer& offer, u64 length, const Terms& terms) {
  const u64 offset = std::exchange(offer.memory_bytes, offer.memory_bytes + xdr::padded(length));
  return cut_into_segments(offset, length, terms);
}

void add_read_chunk(RdmaHeader& header, xdr::Extent extent, const Terms& terms) {
  for (const Segment& segment : cut_into_segments(extent.offset, extent.length, terms)) {
    header.reads.push_back({extent.offset, segment});
  }
}

bool fits(const RdmaHeader& header, u64 payload_bytes, u32 threshold) {
  return size_of(header) + payload_bytes <= threshold;
}

void pad_if_it_fits(const xdr::Stream& message, Offer& offer, const Terms& terms) {
  const auto is_long = [](xdr::Extent extent) { return extent.length >= kPaddedThreshold; };
  if (std::ranges::none_of(message.bulk, is_long)) return;
  RdmaHeader header = offer.header;
  header.procedure = RdmaProc::kRdmaMsgp;
  header.alignment = kPaddedAlignment;
  header.threshold = kPaddedThreshold;
  std::vector<u8> payload = message.aligned(alignment_of(header));
  if (!fits(header, payload.size(), terms.send_threshold)) return;
  offer.header = std::move(header);
  offer.payload = std::move(payload);
}

/// Builds an Assembly from front to back, out of the reduced message and the other Read chunks.
class Assembler {
 public:
  Assembler(ByteView payload, std::deque<Segment> position_zero)
      : payload_(payload), position_zero_(std::move(position_zero)) {}

  [[nodiscard]] u64 length() const { return assembly_.length; }

  /// Appends bytes of the reduced message, up to `position` or to the end of that message.
  void advance_to(u64 position) {
    const ByteView part = payload_.first(std::min<u64>(payload_.size(), position - length()));
    copy(part);
    payload_ = payload_.subspan(part.size());
    while (length() < position && !position_zero_.empty()) {
      Segment& segment = position_zero_.front();
      const auto count = static_cast<u32>(std::min<u64>(segment.length, position - length()));
      read({segment.handle, count, segment.offset});
      segment.offset += count;
      segment.length -= count;
      if (segment.length == 0) position_zero_.pop_front();
    }
  }

  void read(const Segment& segment) {
    if (segment.length != 0) assembly_.reads.push_back({length(), segment});
    assembly_.length += segment.length;
  }

  /// A sender may leave the pad out of a chunk (3.4.5.2).
  void pad() {
    static constexpr Bytes<xdr::kUnit> kZeros{};
    copy(ByteView(kZeros).first(xdr::padded(length()) - length()));
  }

  Assembly take() { return std::move(assembly_); }

 private:
  void copy(ByteView bytes) {
    if (!bytes.empty()) assembly_.copies.push_back({length(), bytes});
    assembly_.length += bytes.size();
  }

  ByteView payload_;
  std::deque<Segment> position_zero_;
  Assembly assembly_;
};

/// Fills the segments in order, and sets each one's length to the bytes that it received. No
/// padding is written (3.4.6.2). Returns false if the chunk is too short.
bool fill(Chunk& chunk, ByteView bytes, Delivery& delivery) {
  if (bytes.size() > length_of(chunk)) return false;
  u64 offset = delivery.written.size();
  delivery.written.insert(delivery.written.end(), bytes.begin(), bytes.end());
  for (Segment& segment : chunk) {
    segment.length =
        static_cast<u32>(std::min<u64>(segment.length, delivery.written.size() - offset));
    if (segment.length != 0) delivery.writes.push_back({offset, segment});
    offset += segment.length;
  }
  return true;
}

bool is_part_of(const Chunk& returned, const Chunk& offered) {
  // Some servers leave out the segments that they have not used.
  return returned.size() <= offered.size() &&
         std::ranges::equal(returned, std::span(offered).first(returned.size()),
                            [](const Segment& ours, const Segment& theirs) {
                              return ours.handle == theirs.handle && ours.length <= theirs.length;
                            });
}

}  // namespace

std::optional<Offer> plan_call(const xdr::Stream& call, u32 xid, ReplyBound bound,
                               const Terms& terms) {
  Offer offer{.header = {.xid = xid}, .memory_bytes = call.bytes.size()};
  const u64 rest = u64{kReplyHeaderBytes} + bound.bytes;
  if (terms.dialect == Dialect::kRfc8166 &&
      !fits(offer.header, rest + xdr::padded(bound.bulk), terms.receive_threshold)) {
    if (bound.bulk != 0) offer.header.writes.push_back(reserve(offer, bound.bulk, terms));
    if (!fits(offer.header, rest, terms.receive_threshold)) {
      offer.header.reply = reserve(offer, rest, terms);
    }
  }
  return plan_reads(call, std::move(offer), terms);
}

std::optional<Offer> plan_reads(const xdr::Stream& message, Offer offer, const Terms& terms) {
  RdmaHeader& header = offer.header;
  if (fits(header, message.bytes.size(), terms.send_threshold)) {
    offer.payload = message.bytes;
    if (terms.dialect == Dialect::kRfc5666) pad_if_it_fits(message, offer, terms);
    return offer;
  }
  for (const xdr::Extent extent : message.bulk) add_read_chunk(header, extent, terms);
  offer.payload = message.reduced(message.bulk);
  if (fits(header, offer.payload.size(), terms.send_threshold)) return offer;

  header.procedure = RdmaProc::kRdmaNomsg;
  header.reads.clear();
  offer.payload.clear();
  add_read_chunk(header, {0, static_cast<u32>(message.bytes.size())}, terms);
  return fits(header, 0, terms.send_threshold) ? std::optional(std::move(offer)) : std::nullopt;
}

std::optional<Assembly> plan_assembly(const RdmaMessage& message, u64 max_bytes) {
  std::span<const ReadSegment> list = message.header.reads;
  std::deque<Segment> position_zero;
  for (; !list.empty() && list.front().position == 0; list = list.subspan(1)) {
    position_zero.push_back(list.front().target);
  }
  const bool is_long = message.header.procedure == RdmaProc::kRdmaNomsg;
  if (is_long == position_zero.empty()) return std::nullopt;

  Assembler assembler(is_long ? ByteView{} : message.payload, std::move(position_zero));
  while (!list.empty()) {
    // A position includes the lengths of earlier chunks and of their padding.
    const u32 position = list.front().position;
    if (position % xdr::kUnit != 0 || position < assembler.length()) return std::nullopt;
    assembler.advance_to(position);
    if (assembler.length() != position) return std::nullopt;
    for (; !list.empty() && list.front().position == position; list = list.subspan(1)) {
      assembler.read(list.front().target);
    }
    assembler.pad();
  }
  assembler.advance_to(~u64{0});
  assembler.pad();
  return assembler.length() <= max_bytes ? std::optional(assembler.take()) : std::nullopt;
}

std::optional<Delivery> plan_reply(const xdr::Stream& reply, const RdmaHeader& call,
                                   const Terms& terms) {
  Delivery delivery{.header = {.xid = call.xid, .writes = call.writes, .reply = call.reply}};
  RdmaHeader& header = delivery.header;
  std::vector<xdr::Extent> placed;
  for (std::size_t i = 0; i < header.writes.size(); ++i) {
    // An empty Write chunk asks for its data item to be returned inline (4.3.2.3).
    const bool is_used = i < reply.bulk.size() && !header.writes[i].empty();
    const ByteView data = is_used ? reply.at(placed.emplace_back(reply.bulk[i])) : ByteView{};
    if (!fill(header.writes[i], data, delivery)) return std::nullopt;
  }
  delivery.payload = reply.reduced(placed);
  if (header.reply && fill(*header.reply, delivery.payload, delivery)) {
    header.procedure = RdmaProc::kRdmaNomsg;
    delivery.payload.clear();
  } else if (header.reply) {
    fill(*header.reply, {}, delivery);
  }
  if (!fits(header, delivery.payload.size(), terms.send_threshold)) return std::nullopt;
  return delivery;
}

bool returns_offered_chunks(const RdmaHeader& reply, const RdmaHeader& call) {
  return reply.writes.size() <= call.writes.size() &&
         std::ranges::equal(reply.writes, std::span(call.writes).first(reply.writes.size()),
                            is_part_of) &&
         (!reply.reply || is_part_of(*reply.reply, call.reply.value_or(Chunk{})));
}

Screened screen_call(ByteView bytes, Dialect dialect, u64 max_bytes) {
  const auto fixed = xdr::Reader(bytes).read<FixedHeader>();
  if (!fixed) return {Verdict::kDiscard};
  const auto is = [&](RdmaProc proc) { return fixed->procedure == static_cast<u32>(proc); };
  const bool is_rfc5666 = dialect == Dialect::kRfc5666;
  if (fixed->version == kRdmaVersion && is(RdmaProc::kRdmaDone)) {
    return {is_rfc5666 ? Verdict::kRelease : Verdict::kDiscard, *fixed};
  }
  // A message this short has no reliable XID, and an RDMA_ERROR is never answered with another.
  if (bytes.size() < kLeastHeaderBytes || is(RdmaProc::kRdmaError)) return {Verdict::kDiscard};
  if (fixed->version != kRdmaVersion) return {Verdict::kRefuseVersion, *fixed};

  auto message = parse_rdma_message(bytes);
  auto assembly = message ? plan_assembly(*message, max_bytes) : std::nullopt;
  if (!assembly || (is(RdmaProc::kRdmaMsgp) && !is_rfc5666))
    return {Verdict::kRefuseChunks, *fixed};
  return {Verdict::kExecute, *fixed, std::move(*message), std::move(*assembly)};
}

xdr::Alignment alignment_of(const RdmaHeader& header) {
  if (header.procedure != RdmaProc::kRdmaMsgp) return {};
  return {header.alignment, header.threshold, size_of(header)};
}

}  // namespace qedsim::rpc
