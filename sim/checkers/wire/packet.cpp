#include "sim/checkers/wire/packet.h"

#include "hal/base/crc.h"
#include "hal/wire/roce/icrc.h"

namespace qedsim::wire_rules {
namespace {

using Finding = std::optional<Violation>;
using wire::Message;
using wire::Service;

/// Looks at fixed offsets, so that a frame whose lengths are wrong is still known as RoCE.
bool looks_like_roce(const wire::LinkLayer& link) {
  ByteView rest = link.payload;
  if (link.header.type == wire::EtherType::kRoceV1) return true;
  if (wire::Ipv6Header ip{}; link.header.type == wire::EtherType::kIpv6) {
    if (!take(rest, ip) || ip.next_header != wire::kProtocolUdp) return false;
  } else {
    const auto header = decode<wire::Ipv4Header>(rest);
    if (link.header.type != wire::EtherType::kIpv4 || !header ||
        header->protocol != wire::kProtocolUdp || header->fragment_offset != 0) {
      return false;
    }
    const std::size_t bytes = std::max<std::size_t>(header->header_words, 5) * 4;
    rest = rest.subspan(std::min(bytes, rest.size()));
  }
  const auto udp = decode<wire::UdpHeader>(rest);
  return udp && udp->destination_port == wire::kRoceUdpPort;
}

Violation malformed_network_layer(Stamp stamp, const wire::LinkLayer& link) {
  const bool is_ipv4 = link.header.type == wire::EtherType::kIpv4;
  std::size_t claimed = kSizeOf<wire::Ipv6Header>;
  if (is_ipv4) {
    const auto ip = decode_whole<wire::Ipv4Header>(link.payload);
    if (ip.version != 4 || ip.header_words < 5) {
      return violation(stamp, Rule::kIpHeader, "the IPv4 header has version {} and {} words",
                       ip.version, ip.header_words);
    }
    claimed = ip.total_length;
  } else if (const auto ip = decode<wire::Ipv6Header>(link.payload)) {
    if (ip->version != 6) {
      return violation(stamp, Rule::kIpHeader, "the IP version is {}, not 6", ip->version);
    }
    claimed += ip->payload_length;
  }
  return violation(stamp, Rule::kIpLength, "the IP packet claims {} bytes, but the frame holds {}",
                   claimed, link.payload.size());
}

/// A packet may be followed by padding to Ethernet's least size, and by the FCS.
bool has_stray_bytes(ByteView frame, const wire::LinkLayer& link, std::size_t packet_bytes) {
  constexpr std::size_t kFcsBytes = 4;
  constexpr u32 kCrcOverFcs = 0x2144df1c;
  const std::size_t extra = link.payload.size() - packet_bytes;
  if (extra == 0 || frame.size() <= wire::kMinFrameBytes + kSizeOf<wire::VlanTag>) return false;
  return extra < kFcsBytes || crc32_of(frame) != kCrcOverFcs;
}

Finding check_network(Stamp stamp, const wire::LinkLayer& link, const wire::NetworkLayer& network) {
  if (!network.checksum_ok) {
    return violation(stamp, Rule::kIpHeader, "the IPv4 header's checksum is wrong");
  }
  if (network.is_fragment) return violation(stamp, Rule::kIpHeader, "the packet is a fragment");
  if (link.header.type == wire::EtherType::kRoceV1) {
    if (network.protocol == wire::kProtocolBth) return std::nullopt;
    return violation(stamp, Rule::kIpHeader, "the GRH's next header is {:#x}, not {:#x}",
                     network.protocol, wire::kProtocolBth);
  }
  const auto udp = decode<wire::UdpHeader>(network.payload);
  if (!udp) return violation(stamp, Rule::kIpLength, "the IP packet ends within its UDP header");
  if (udp->length == network.payload.size()) return std::nullopt;
  return violation(stamp, Rule::kUdpLength, "the UDP length is {}, but the IP payload has {} bytes",
                   udp->length, network.payload.size());
}

bool is_defined(const wire::Bth& bth) {
  using enum wire::Operation;
  if (bth.service == Service::kUd) {
    return bth.operation == kSendOnly || bth.operation == kSendOnlyWithImmediate;
  }
  if (bth.service == Service::kUc) return bth.operation <= kRdmaWriteOnlyWithImmediate;
  return wire::traits_of(bth.operation).message != Message::kNone;
}

Finding check_payload_length(const Packet& packet) {
  const wire::OperationTraits traits = packet.headers.traits();
  const u32 bytes = packet.payload_bytes();
  const auto unless = [&](bool holds, std::string_view wanted) -> Finding {
    if (holds) return std::nullopt;
    return violation(packet.stamp, Rule::kPayloadLength, "{} carries {} bytes, but must carry {}",
                     packet.name(), bytes, wanted);
  };
  switch (traits.message) {
    case Message::kSend:
    case Message::kWrite:
    case Message::kReadResponse: break;
    case Message::kAtomicWrite: return unless(bytes == wire::kAtomicBytes, "8");
    case Message::kAck:
      if (!packet.headers.has_sack()) return unless(bytes == 0, "none");
      return unless(bytes <= wire::kMaxSackBytes, "a bitmap of at most 256");
    default: return unless(bytes == 0, "none");
  }
  if (!traits.last) return unless(is_path_mtu(bytes), "a whole path MTU");
  if (!traits.first && bytes == 0) return unless(false, "at least 1");
  return unless(bytes <= kGreatestMtu, "at most a path MTU");
}

/// A SEND's header can be compared only with those of its neighbours.
Finding check_placement(const Packet& packet) {
  const wire::OperationTraits traits = packet.headers.traits();
  const u32 index = packet.headers.placement.index;
  if (traits.first != (index == 0)) {
    return violation(packet.stamp, Rule::kPlacement, "{} has the index {}", packet.name(), index);
  }
  const u64 mtu = traits.last ? kLeastMtu : packet.payload_bytes();
  const u32 length = packet.headers.reth.length;
  if (!packet.headers.repeats_reth() || index * mtu + packet.payload_bytes() <= length)
    return std::nullopt;
  return violation(packet.stamp, Rule::kPlacement,
                   "{} with the index {} lies beyond the {} bytes of its RETH", packet.name(),
                   index, length);
}

/// `syndrome` is the AETH's first byte.
Finding check_syndrome(const Packet& packet, u8 syndrome) {
  constexpr u8 kReservedBit = 0x80;
  const wire::Aeth& aeth = packet.headers.aeth;
  if ((syndrome & kReservedBit) != 0 || !is_named(aeth.kind) ||
      (aeth.kind == wire::AckKind::kNak && !is_named(wire::NakCode{aeth.code}))) {
    return violation(packet.stamp, Rule::kSyndrome, "the syndrome {:#04x} is reserved", syndrome);
  }
  if (aeth.kind == wire::AckKind::kAck || packet.headers.traits().message == Message::kAck) {
    return std::nullopt;
  }
  return violation(packet.stamp, Rule::kSyndrome, "{} has the syndrome of a NAK, {:#04x}",
                   packet.name(), syndrome);
}

/// `transport` starts at the BTH.
Finding check_transport(const Packet& packet, ByteView transport) {
  const wire::Bth& bth = packet.headers.bth;
  if (bth.version != 0) {
    return violation(packet.stamp, Rule::kBthVersion, "the BTH has version {}, not 0", bth.version);
  }
  if (!is_defined(bth)) {
    return violation(packet.stamp, Rule::kOpcode, "the opcode {:#04x} is reserved", transport[0]);
  }
  if (packet.headers.traits().has_aeth()) {
    if (Finding found = check_syndrome(packet, transport[kSizeOf<wire::Bth>])) return found;
  }
  if ((packet.payload_bytes() + bth.pad) % 4 != 0) {
    return violation(packet.stamp, Rule::kPadding,
                     "{} bytes of payload and a pad count of {} are no multiple of 4",
                     packet.payload_bytes(), bth.pad);
  }
  if (Finding found = check_payload_length(packet)) return found;
  return packet.headers.has_placement() ? check_placement(packet) : std::nullopt;
}

/// Other manufacturers may use the same opcode for something else, but not with our probe.
bool is_feedback(const wire::Bth& bth) {
  return bth.service == Service::kFeedback && bth.has(wire::own_header::kProbe);
}

Finding check_congestion_headers(Stamp stamp, const wire::RocePacket& packet) {
  const wire::Telemetry& telemetry = packet.headers.telemetry;
  if (telemetry.hops > telemetry.slots) {
    return violation(stamp, Rule::kPayloadLength, "the telemetry claims {} hops, but has {} slots",
                     telemetry.hops, telemetry.slots);
  }
  if (!is_feedback(packet.headers.bth) || packet.payload.empty()) return std::nullopt;
  return violation(stamp, Rule::kPayloadLength, "feedback carries {} bytes, but must carry none",
                   packet.payload.size());
}

Finding check_icrc(Stamp stamp, const wire::NetworkLayer& network, std::size_t udp_bytes) {
  const ByteView covered(network.header.data(),
                         network.header.size() + network.payload.size() - wire::kIcrcBytes);
  const u32 right = wire::compute_icrc(covered, network.header.size() + udp_bytes);
  const u32 found = decode_whole<wire::IcrcField>(network.payload.last(wire::kIcrcBytes)).value;
  if (found == right) return std::nullopt;
  return violation(stamp, Rule::kIcrc, "the ICRC is {:#010x}, but the packet's bytes give {:#010x}",
                   found, right);
}

/// Judges what follows an IP header that is sound.
Inspection inspect_transport(const Sighting& sighting, const wire::NetworkLayer& network) {
  const Stamp stamp = sighting.stamp;
  const auto udp = network.protocol == wire::kProtocolUdp ? decode<wire::UdpHeader>(network.payload)
                                                          : std::nullopt;
  const std::size_t udp_bytes = udp ? kSizeOf<wire::UdpHeader> : 0;
  const ByteView transport = network.payload.subspan(udp_bytes);
  const u8* const captured_end = sighting.frame.data() + sighting.frame.size() - sighting.missing;
  const bool is_cut = transport.data() + transport.size() > captured_end;
  const auto too_short = [&] {
    return violation(stamp, Rule::kPayloadLength,
                     "{} bytes are too few for the transport headers, the pad and the ICRC",
                     transport.size());
  };
  if (transport.size() < kSizeOf<wire::Bth> + wire::kIcrcBytes) return {true, {}, too_short()};
  if (is_cut && transport.data() + kSizeOf < wire::Bth >> captured_end) return {true, {}, {}, true};

  const auto parsed = wire::parse_roce(network);
  if (!is_cut && !(parsed && parsed->icrc_ok)) {
    if (Finding found = check_icrc(stamp, network, udp_bytes)) return {true, {}, found};
  }
  const Service service = decode_whole<wire::Bth>(transport).service;
  if (!wire::is_reliable_connection(service) && service != Service::kUc &&
      service != Service::kUd && !is_feedback(decode_whole<wire::Bth>(transport))) {
    return {true};
  }
  if (!parsed) return {true, {}, too_short()};
  if (parsed->payload.data() > captured_end) return {true, {}, {}, true};
  if (Finding found = check_congestion_headers(stamp, *parsed)) return {true, {}, found};
  if (service == Service::kFeedback) return {true};

  const Packet packet{stamp,
                      network.source,
                      network.destination,
                      udp ? std::optional(udp->source_port) : std::nullopt,
                      parsed->headers,
                      parsed->payload,
                      is_cut};
  Inspection result{true, packet, check_transport(packet, transport)};
  if (!result.violation && !is_cut && udp && udp->checksum != 0 &&
      !wire::transport_checksum_ok(network)) {
    result.violation = violation(stamp, Rule::kUdpChecksum,
                                 "the UDP checksum {:#06x} is neither 0 nor right", udp->checksum);
  }
  if (!is_defined(packet.headers.bth) || packet.headers.bth.version != 0) result.packet.reset();
  return result;
}

}  // namespace

Inspection inspect(const Sighting& sighting, bool is_as_sent) {
  const auto link = wire::parse_link_layer(sighting.frame);
  if (!link || !looks_like_roce(*link)) return {};
  // No RoCE packet has its BTH within fewer bytes than this.
  const std::size_t lower_layers = link->header.type == wire::EtherType::kIpv4
                                       ? kSizeOf<wire::Ipv4Header> + kSizeOf<wire::UdpHeader>
                                       : kSizeOf<wire::Ipv6Header>;
  if (sighting.missing != 0 &&
      link->payload.size() < sighting.missing + lower_layers + kSizeOf<wire::Bth>) {
    return {.is_roce = true, .has_cut_headers = true};
  }
  const auto network = wire::parse_network_layer(*link);
  if (!network) return {true, {}, malformed_network_layer(sighting.stamp, *link)};
  if (Finding found = check_network(sighting.stamp, *link, *network)) return {true, {}, found};

  Inspection result = inspect_transport(sighting, *network);
  const std::size_t packet_bytes = network->header.size() + network->payload.size();
  if (is_as_sent && sighting.missing == 0 && has_stray_bytes(sighting.frame, *link, packet_bytes)) {
    result.violation = violation(sighting.stamp, Rule::kIpLength,
                                 "the IP packet claims {} bytes, but the frame holds {}",
                                 packet_bytes, link->payload.size());
  }
  return result;
}

}  // namespace qedsim::wire_rules
