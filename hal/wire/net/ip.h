// IPv4 (RFC 791), IPv6 (RFC 8200) and UDP (RFC 768).
#pragma once

#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

inline constexpr u8 kProtocolTcp = 6;
inline constexpr u8 kProtocolUdp = 17;
/// The next header of a RoCEv1 GRH.
inline constexpr u8 kProtocolBth = 0x1b;

struct Ipv4Header {
  u8 version = 4;
  u8 header_words = 5;
  u8 traffic_class;
  u16 total_length;
  u16 identification;
  bool dont_fragment;
  bool more_fragments;
  u16 fragment_offset;
  u8 time_to_live;
  u8 protocol;
  u16 checksum;
  Ipv4Address source;
  Ipv4Address destination;

  using H = Ipv4Header;
  static constexpr auto kLayout = wire_layout(
      field<4>("version", &H::version), field<4>("header_words", &H::header_words),
      field<8>("traffic_class", &H::traffic_class), field<16>("total_length", &H::total_length),
      field<16>("identification", &H::identification), reserved<1>(),
      field<1>("dont_fragment", &H::dont_fragment), field<1>("more_fragments", &H::more_fragments),
      field<13>("fragment_offset", &H::fragment_offset), field<8>("time_to_live", &H::time_to_live),
      field<8>("protocol", &H::protocol), field<16>("checksum", &H::checksum),
      field<32>("source", &H::source), field<32>("destination", &H::destination));
};

/// Also the GRH of RoCEv1, which has the same fields.
struct Ipv6Header {
  u8 version = 6;
  u8 traffic_class;
  u32 flow_label;
  u16 payload_length;
  u8 next_header;
  u8 hop_limit;
  Gid source;
  Gid destination;

  using H = Ipv6Header;
  static constexpr auto kLayout = wire_layout(
      field<4>("version", &H::version), field<8>("traffic_class", &H::traffic_class),
      field<20>("flow_label", &H::flow_label), field<16>("payload_length", &H::payload_length),
      field<8>("next_header", &H::next_header), field<8>("hop_limit", &H::hop_limit),
      field<128>("source", &H::source), field<128>("destination", &H::destination));
};

struct UdpHeader {
  u16 source_port;
  u16 destination_port;
  u16 length;
  u16 checksum;

  using H = UdpHeader;
  static constexpr auto kLayout =
      wire_layout(field<16>("source_port", &H::source_port),
                  field<16>("destination_port", &H::destination_port),
                  field<16>("length", &H::length), field<16>("checksum", &H::checksum));
};

/// The Internet checksum (RFC 1071) of `bytes` and of earlier 16-bit words that add up to `sum`.
/// It is 0 over data that includes a right checksum.
u16 internet_checksum(ByteView bytes, u64 sum = 0);

/// Fills in the checksum of a header that has no options. The checksum field must be 0 beforehand.
void seal_ipv4_header(std::span<u8, kSizeOf<Ipv4Header>> header);

/// An IPv4 packet, an IPv6 packet or a RoCEv1 GRH with what follows it.
struct NetworkLayer {
  Gid source;
  Gid destination;
  u8 traffic_class;
  u8 protocol;
  bool is_fragment;
  bool checksum_ok;
  ByteView header;
  ByteView payload;  ///< Its length comes from the header, so it excludes Ethernet padding.
};

constexpr bool has_network_layer(EtherType type) {
  return type == EtherType::kIpv4 || type == EtherType::kIpv6 || type == EtherType::kRoceV1;
}

/// Returns nothing if the header is malformed, or claims more bytes than the frame has.
std::optional<NetworkLayer> parse_network_layer(const LinkLayer& link);

/// Whether the TCP or UDP checksum, over the pseudo-header and the payload, is right.
bool transport_checksum_ok(const NetworkLayer& network);

}  // namespace qedsim::wire
