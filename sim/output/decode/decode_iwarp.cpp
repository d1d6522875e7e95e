#include "sim/output/decode/decode_iwarp.h"

#include "hal/wire/ulp/rpc_summary.h"

namespace qedsim::sim {
namespace {

using Fpdu = transport::MpaDeframer::Fpdu;

std::string_view type_of_rdmap(wire::RdmapOpcode opcode) {
  static const std::vector<std::string> kTypes = iwarp_types();
  return kTypes[static_cast<u8>(opcode)];
}

void add_mpa_frame(const wire::MpaFrame& start, DecodedFrame& frame) {
  frame.text += " " + wire::describe_mpa_frame(start);
  frame.types.push_back(start.type());
  frame.is_reply = start.is_reply;
}

std::optional<wire::DdpSegment> known_segment_in(const Fpdu& fpdu) {
  const auto segment = wire::parse_ddp(fpdu.ulpdu.bytes());
  const bool is_known = segment && segment->header.control.ddp_version == wire::kDdpVersion &&
                        segment->header.control.rdmap_version == wire::kRdmapVersion &&
                        is_named(segment->opcode());
  return is_known ? segment : std::nullopt;
}

void add_fpdu(const Fpdu& fpdu, DecodedFrame& frame) {
  const auto segment = known_segment_in(fpdu);
  const auto text = segment ? wire::describe_ddp(*segment) : std::nullopt;
  frame.text += text ? " " + *text : " undecoded: bad DDP header";
  frame.undecoded = frame.undecoded || !text;
  if (fpdu.error != wire::StreamError::kNone) {
    frame.text += fpdu.error == wire::StreamError::kBadCrc ? " bad mpa crc" : " bad mpa marker";
    frame.bad_checksum = true;
  }
  if (!text) return;

  frame.types.push_back(type_of_rdmap(segment->opcode()));
  frame.is_reply = segment->opcode() == wire::RdmapOpcode::kReadResponse;
  if (!wire::is_send(segment->opcode()) || segment->header.untagged.offset != 0) return;
  if (const auto summary = wire::rpc::summarize(segment->payload)) {
    frame.text += summary->text;
    frame.types.insert(frame.types.end(), summary->types.begin(), summary->types.end());
    frame.is_reply = summary->is_reply;
  }
}

/// Returns the FPDUs in `payload`, or none unless well-formed FPDUs fill it exactly.
std::vector<Fpdu> fpdus_filling(ByteView payload, transport::MpaDeframer deframer) {
  std::vector<Fpdu> fpdus;
  while (!payload.empty()) {
    std::optional<Fpdu> fpdu = deframer.take(payload);
    if (!fpdu || fpdu->error == wire::StreamError::kBadMarker || !known_segment_in(*fpdu))
      return {};
    fpdus.push_back(std::move(*fpdu));
  }
  return fpdus;
}

/// Decodes a segment that holds only whole FPDUs, and returns whether it found any. If the stream
/// has markers, the first one is recognised because it points back to the segment's start.
bool add_aligned_fpdus(ByteView payload, bool has_crc, DecodedFrame& frame) {
  std::vector<Fpdu> fpdus = fpdus_filling(payload, transport::MpaDeframer({has_crc, false}));
  for (u32 at = 0; fpdus.empty() && at < wire::MpaMarker::kInterval && at + 4 < payload.size();
       at += 4) {
    if (decode_whole<wire::MpaMarker>(payload.subspan(at)).pointer == at)
      fpdus = fpdus_filling(payload, transport::MpaDeframer({has_crc, true}, 0 - at));
  }
  for (const Fpdu& fpdu : fpdus) add_fpdu(fpdu, frame);
  return !fpdus.empty();
}

}  // namespace

std::vector<std::string> iwarp_types() {
  std::vector<std::string> types;
  for (const std::string& opcode : enum_names<wire::RdmapOpcode>()) {
    if (!opcode.empty()) types.push_back("rdmap_" + opcode);
  }
  types.insert(types.end(), {"mpa_request", "mpa_reply", "mpa_reject"});
  return types;
}

void decode_iwarp(const wire::TcpSegment& segment, DecodedFrame& frame) {
  if (const auto start = wire::parse_mpa_frame(segment.payload))
    return add_mpa_frame(*start, frame);
  add_aligned_fpdus(segment.payload, false, frame);
}

void IwarpStreams::decode(const wire::NetworkLayer& network, const wire::TcpSegment& segment,
                          DecodedFrame& frame) {
  const wire::TcpHeader& header = segment.header;
  const Key key{network.source, network.destination, header.source_port, header.destination_port};
  auto known = directions_.find(key);
  if (header.syn && (known == directions_.end() || known->second.first_sequence != header.sequence))
    directions_[key] = {header.sequence};
  if (header.syn || segment.payload.empty()) return;
  // A capture may begin after the SYN.
  if (known == directions_.end())
    known = directions_.try_emplace(key, Direction{header.sequence - 1}).first;
  Direction& direction = known->second;
  if (direction.is_lost) return decode_iwarp(segment, frame);

  const auto found = directions_.find(
      {network.destination, network.source, header.destination_port, header.source_port});
  const Direction* opposite =
      found != directions_.end() && found->second.start ? &found->second : nullptr;
  transport::TcpReassembly& stream = direction.stream;
  const auto ahead = static_cast<i32>(header.sequence - direction.first_sequence -
                                      static_cast<u32>(stream.next()));
  // A retransmitted or out-of-order segment is decoded on its own if possible. Its FPDUs are then
  // not described again when the stream reaches them.
  if (const auto start = ahead != 0 ? wire::parse_mpa_frame(segment.payload) : std::nullopt) {
    add_mpa_frame(*start, frame);
  } else if (ahead != 0) {
    const bool has_crc =
        opposite != nullptr && direction.start && (direction.start->crc || opposite->start->crc);
    add_aligned_fpdus(segment.payload, has_crc, frame);
  }
  const i64 position = static_cast<i64>(stream.next()) + ahead;
  if (position < 1 || (ahead > 0 && stream.waiting() >= kMaxWaiting)) return;
  stream.add(static_cast<u64>(position), transport::Slice::of(Buffer::copy_of(segment.payload)));
  for (bool is_own = ahead == 0; stream.readable() != 0; is_own = false)
    read(direction, opposite, stream.read(~u32{0}).bytes(), !is_own, frame);
  if (direction.is_lost && !direction.deframer && ahead == 0) decode_iwarp(segment, frame);
}

void IwarpStreams::read(Direction& direction, const Direction* opposite, ByteView bytes,
                        bool are_described, DecodedFrame& frame) {
  using Reading = transport::MpaFrameReader::State;
  if (!direction.start && !direction.is_lost) {
    const Reading reading = direction.reader.take(bytes);
    if (reading == Reading::kPartial) return;
    if (reading == Reading::kWhole)
      direction.start = wire::parse_mpa_frame(direction.reader.frame());
    direction.is_lost = !direction.start;
    if (direction.start) add_mpa_frame(*direction.start, frame);
  }
  while (!bytes.empty() && !direction.is_lost) {
    direction.is_lost = opposite == nullptr && !direction.deframer;
    if (direction.is_lost) return;
    if (!direction.deframer) {
      direction.deframer.emplace(transport::MpaFraming{direction.start->crc || opposite->start->crc,
                                                       opposite->start->markers});
    }
    const std::optional<Fpdu> fpdu = direction.deframer->take(bytes);
    if (fpdu && (fpdu->was_cut || !are_described)) add_fpdu(*fpdu, frame);
    direction.is_lost = fpdu && fpdu->error != wire::StreamError::kNone;
  }
}

}  // namespace qedsim::sim
