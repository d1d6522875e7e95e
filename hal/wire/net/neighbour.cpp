#include "hal/wire/net/neighbour.h"

#include "hal/wire/net/ip.h"

namespace qedsim::wire {
namespace {

constexpr EtherType kArpEtherType{0x0806};
constexpr MacAddress kBroadcastMac{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
constexpr Gid kAllNodes{0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
constexpr u8 kProtocolIcmpV6 = 58;
/// A packet that still has this hop limit cannot have passed a router (RFC 4861, 7.1.1).
constexpr u8 kOnLinkHopLimit = 255;

struct ArpPacket {
  static constexpr u16 kRequest = 1;
  static constexpr u16 kReply = 2;

  u16 hardware = 1;
  EtherType protocol = EtherType::kIpv4;
  u8 hardware_bytes = 6;
  u8 protocol_bytes = 4;
  u16 operation;
  MacAddress sender_mac;
  Ipv4Address sender_ip;
  MacAddress target_mac;
  Ipv4Address target_ip;

  using H = ArpPacket;
  static constexpr auto kLayout = wire_layout(
      field<16>("hardware", &H::hardware), field<16>("protocol", &H::protocol),
      field<8>("hardware_bytes", &H::hardware_bytes),
      field<8>("protocol_bytes", &H::protocol_bytes), field<16>("operation", &H::operation),
      field<48>("sender_mac", &H::sender_mac), field<32>("sender_ip", &H::sender_ip),
      field<48>("target_mac", &H::target_mac), field<32>("target_ip", &H::target_ip));
};

struct DiscoveryHeader {
  static constexpr u8 kSolicitation = 135;
  static constexpr u8 kAdvertisement = 136;

  u8 type;
  u8 code;
  u16 checksum;
  bool solicited;
  bool overrides;
  Gid target;

  using H = DiscoveryHeader;
  static constexpr auto kLayout = wire_layout(
      field<8>("type", &H::type), field<8>("code", &H::code), field<16>("checksum", &H::checksum),
      reserved<1>(), field<1>("solicited", &H::solicited), field<1>("override", &H::overrides),
      reserved<29>(), field<128>("target", &H::target));
};

/// The first eight bytes of any option. A link-layer address option has no more than these.
struct DiscoveryOption {
  static constexpr u8 kSourceAddress = 1;
  static constexpr u8 kTargetAddress = 2;

  u8 type;
  u8 octwords = 1;
  MacAddress address;

  using H = DiscoveryOption;
  static constexpr auto kLayout =
      wire_layout(field<8>("type", &H::type), field<8>("octwords", &H::octwords),
                  field<48>("address", &H::address));
};

std::optional<NeighbourMessage> parse_arp(ByteView bytes) {
  const ArpPacket usual{};
  const auto arp = decode<ArpPacket>(bytes);
  if (!arp || arp->hardware != usual.hardware || arp->protocol != usual.protocol ||
      arp->hardware_bytes != usual.hardware_bytes || arp->protocol_bytes != usual.protocol_bytes ||
      (arp->operation != ArpPacket::kRequest && arp->operation != ArpPacket::kReply)) {
    return std::nullopt;
  }
  const bool is_answer = arp->operation == ArpPacket::kReply;
  return NeighbourMessage{is_answer, gid_of(arp->sender_ip), arp->sender_mac,
                          gid_of(arp->target_ip), is_answer ? arp->target_mac : MacAddress{}};
}

std::optional<NeighbourMessage> parse_discovery(const LinkLayer& link) {
  const NetworkLayer network = *parse_network_layer(link);
  ByteView rest = network.payload;
  DiscoveryHeader header{};
  if (!take(rest, header) || header.code != 0 ||
      decode_whole<Ipv6Header>(network.header).hop_limit != kOnLinkHopLimit) {
    return std::nullopt;
  }
  const bool is_answer = header.type == DiscoveryHeader::kAdvertisement;
  const u8 wanted = is_answer ? DiscoveryOption::kTargetAddress : DiscoveryOption::kSourceAddress;
  MacAddress mac = link.header.source;
  while (!rest.empty()) {
    const auto option = decode<DiscoveryOption>(rest);
    const std::size_t bytes = option ? option->octwords * kSizeOf<DiscoveryOption> : 0;
    if (bytes == 0 || bytes > rest.size()) return std::nullopt;
    if (option->type == wanted) mac = option->address;
    rest = rest.subspan(bytes);
  }
  // In this model an IPv4-mapped address denotes an IPv4 host, so it is invalid in an IPv6 packet.
  if (is_ipv4(header.target) || is_ipv4(network.source)) return std::nullopt;
  if (!is_answer) return NeighbourMessage{false, network.source, mac, header.target};
  return NeighbourMessage{true, header.target, mac, network.destination, link.header.destination};
}

Frame build_arp(const NeighbourMessage& message) {
  Frame frame(kSizeOf<EthernetHeader> + kSizeOf<ArpPacket>);
  const MacAddress to = message.is_answer ? message.other_mac : kBroadcastMac;
  encode_into(encode_into(frame.bytes(), EthernetHeader{to, message.mac, kArpEtherType}),
              ArpPacket{.operation = message.is_answer ? ArpPacket::kReply : ArpPacket::kRequest,
                        .sender_mac = message.mac,
                        .sender_ip = ipv4_of(message.ip),
                        .target_mac = message.other_mac,
                        .target_ip = ipv4_of(message.other_ip)});
  return frame;
}

/// A solicitation goes to the solicited-node multicast group (RFC 4291, 2.7.1). The advertisement
/// that answers a duplicate address probe goes to all nodes.
Gid discovery_destination(const NeighbourMessage& message) {
  const Gid& other = message.other_ip;
  if (message.is_answer) return other == Gid{} ? kAllNodes : other;
  return {0xff, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, other[13], other[14], other[15]};
}

Frame build_discovery(const NeighbourMessage& message) {
  const Gid to = discovery_destination(message);
  const bool to_group = to[0] == 0xff;
  const bool is_answer = message.is_answer;
  DiscoveryHeader header{
      .type = is_answer ? DiscoveryHeader::kAdvertisement : DiscoveryHeader::kSolicitation,
      .solicited = is_answer && !to_group,
      .overrides = is_answer,
      .target = is_answer ? message.ip : message.other_ip};
  constexpr u16 kPayloadBytes = kSizeOf<DiscoveryHeader> + kSizeOf<DiscoveryOption>;

  Frame frame(kSizeOf<EthernetHeader> + kSizeOf<Ipv6Header> + kPayloadBytes);
  const MacAddress group_mac{0x33, 0x33, to[12], to[13], to[14], to[15]};
  const ByteSpan packet = encode_into(
      frame.bytes(),
      EthernetHeader{to_group ? group_mac : message.other_mac, message.mac, EtherType::kIpv6});
  const ByteSpan payload = encode_into(packet, Ipv6Header{.payload_length = kPayloadBytes,
                                                          .next_header = kProtocolIcmpV6,
                                                          .hop_limit = kOnLinkHopLimit,
                                                          .source = message.ip,
                                                          .destination = to});
  encode_into(encode_into(payload, header),
              DiscoveryOption{.type = is_answer ? DiscoveryOption::kTargetAddress
                                                : DiscoveryOption::kSourceAddress,
                              .address = message.mac});
  // The addresses are the last fields of the IPv6 header, so one sum covers them and the payload.
  header.checksum = internet_checksum(packet.last(2 * sizeof(Gid) + kPayloadBytes),
                                      kProtocolIcmpV6 + kPayloadBytes);
  encode_into(payload, header);
  return frame;
}

}  // namespace

NeighbourType NeighbourMessage::type() const {
  using enum NeighbourType;
  if (is_ipv4(ip)) return is_answer ? kArpReply : kArpRequest;
  return is_answer ? kNeighbourAdvertisement : kNeighbourSolicitation;
}

bool is_neighbour_message(const LinkLayer& link) {
  if (link.header.type != EtherType::kIpv6) return link.header.type == kArpEtherType;
  const auto network = parse_network_layer(link);
  return network && network->protocol == kProtocolIcmpV6 && !network->payload.empty() &&
         (network->payload[0] == DiscoveryHeader::kSolicitation ||
          network->payload[0] == DiscoveryHeader::kAdvertisement);
}

std::optional<NeighbourMessage> parse_neighbour(const LinkLayer& link) {
  if (!is_neighbour_message(link)) return std::nullopt;
  return link.header.type == kArpEtherType ? parse_arp(link.payload) : parse_discovery(link);
}

Frame build_neighbour(const NeighbourMessage& message) {
  return is_ipv4(message.ip) ? build_arp(message) : build_discovery(message);
}

std::string describe_neighbour(const NeighbourMessage& message) {
  return fmt::format(" ip={} mac={} {}={}", to_string(message.ip), to_string(message.mac),
                     message.is_answer ? "to" : "wanted", to_string(message.other_ip));
}

}  // namespace qedsim::wire
