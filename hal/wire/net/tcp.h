// TCP segments (RFC 9293) on IPv4 and IPv6, with the options of RFC 7323 and RFC 7609.
#pragma once

#include "hal/wire/net/ip.h"

namespace qedsim::wire {

/// A segment's type in `qedsim decode` and in fault rules. If several types apply, the first in
/// this list is used.
enum class TcpType : u8 { kTcpRst, kTcpSynAck, kTcpSyn, kTcpFin, kTcpData, kTcpAck };

struct TcpHeader {
  u16 source_port;
  u16 destination_port;
  u32 sequence;
  u32 acknowledgment;
  u8 header_words;
  bool cwr;
  bool ece;
  bool urg;
  bool ack;
  bool psh;
  bool rst;
  bool syn;
  bool fin;
  u16 window;
  u16 checksum;
  u16 urgent_pointer;

  using H = TcpHeader;
  static constexpr auto kLayout = wire_layout(
      field<16>("source_port", &H::source_port),
      field<16>("destination_port", &H::destination_port), field<32>("sequence", &H::sequence),
      field<32>("acknowledgment", &H::acknowledgment), field<4>("header_words", &H::header_words),
      reserved<4>(), field<1>("cwr", &H::cwr), field<1>("ece", &H::ece), field<1>("urg", &H::urg),
      field<1>("ack", &H::ack), field<1>("psh", &H::psh), field<1>("rst", &H::rst),
      field<1>("syn", &H::syn), field<1>("fin", &H::fin), field<16>("window", &H::window),
      field<16>("checksum", &H::checksum), field<16>("urgent_pointer", &H::urgent_pointer));
};

struct TcpTimestamps {
  u32 value;
  u32 echo;

  static constexpr auto kLayout = wire_layout(field<32>("timestamp", &TcpTimestamps::value),
                                              field<32>("echo", &TcpTimestamps::echo));
  bool operator==(const TcpTimestamps&) const = default;
};

/// The bytes that the timestamps option, with its padding, takes from every segment's payload.
inline constexpr u32 kTcpTimestampBytes = 12;

/// The supported options. The parser skips all others.
struct TcpOptions {
  std::optional<u16> mss;
  std::optional<u8> window_scale;
  std::optional<TcpTimestamps> timestamps;
  bool sack_permitted = false;
  /// The experimental option by which a SYN offers SMC-R (RFC 7609, A.1).
  bool smc_r = false;

  bool operator==(const TcpOptions&) const = default;
};

struct TcpSegment {
  TcpHeader header;
  TcpOptions options;
  ByteView payload;  ///< Points into the frame.

  /// How many sequence numbers the segment occupies.
  [[nodiscard]] u32 length() const {
    return static_cast<u32>(payload.size()) + (header.syn ? 1 : 0) + (header.fin ? 1 : 0);
  }
  [[nodiscard]] TcpType type() const;
};

/// One direction of a connection. The addresses decide between IPv4 and IPv6.
struct TcpPath {
  MacAddress source_mac;
  MacAddress destination_mac;
  u16 vlan;  ///< 0 for no tag.
  Gid source;
  Gid destination;
  u16 source_port;
  u16 destination_port;
  u8 traffic_class;
  u8 hop_limit = 64;
  u32 flow_label;

  /// Returns the opposite direction, with the default hop limit and no ECN bits.
  [[nodiscard]] TcpPath reversed() const;

  /// The bytes from which the initial sequence number is derived.
  using P = TcpPath;
  static constexpr auto kLayout = host_layout(
      field<48>("source_mac", &P::source_mac), field<48>("destination_mac", &P::destination_mac),
      field<16>("vlan", &P::vlan), field<128>("source", &P::source),
      field<128>("destination", &P::destination), field<16>("source_port", &P::source_port),
      field<16>("destination_port", &P::destination_port),
      field<8>("traffic_class", &P::traffic_class), field<8>("hop_limit", &P::hop_limit),
      field<32>("flow_label", &P::flow_label));
};

constexpr bool is_tcp(const NetworkLayer& network) {
  return network.protocol == kProtocolTcp && !network.is_fragment;
}

/// Parses an IP payload. Returns nothing if the header or an option runs past the end. The caller
/// must check the checksum, with `transport_checksum_ok`.
std::optional<TcpSegment> parse_tcp(ByteView bytes);

/// Returns the addresses and ports of a received segment, in its direction of travel.
TcpPath tcp_path_of(const LinkLayer& link, const NetworkLayer& network, const TcpHeader& header);

/// A frame with all its headers. Fill `payload`, then `seal` it.
struct UnsealedTcp {
  Frame frame;
  ByteSpan segment;
  ByteSpan payload;

  /// Writes the checksum, and moves the frame out of this object.
  Frame seal();
};

/// The ports, length and checksum in `header` are ignored.
UnsealedTcp build_tcp(const TcpPath& path, TcpHeader header, const TcpOptions& options,
                      u32 payload_bytes);
Frame build_tcp(const TcpPath& path, const TcpSegment& segment);

/// Returns the reset that answers a segment for which there is no connection (RFC 9293, 3.10.7.1),
/// or nothing if the segment is itself a reset.
std::optional<TcpHeader> tcp_reset_for(const TcpSegment& segment);

/// The MSS to announce, which does not allow for options (RFC 6691).
constexpr u16 tcp_mss_for(u32 ethernet_mtu, const Gid& address) {
  return static_cast<u16>(ethernet_mtu - kSizeOf<TcpHeader> -
                          (is_ipv4(address) ? kSizeOf<Ipv4Header> : kSizeOf<Ipv6Header>));
}

/// Formats the fields that `qedsim decode` prints after the type.
std::string describe_tcp(const TcpSegment& segment);

}  // namespace qedsim::wire
