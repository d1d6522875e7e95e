#include "hal/wire/net/ip.h"

#include <bit>
#include <cstring>

namespace qedsim::wire {
namespace {

/// Adds the four 16-bit words of `sum` in one's complement. Adding a number to itself with its
/// halves swapped leaves the sum of the halves, carry included, in the upper half.
u16 fold(u64 sum) {
  const auto half = static_cast<u32>((sum + std::rotr(sum, 32)) >> 32);
  return static_cast<u16>((half + std::rotr(half, 16)) >> 16);
}

/// Turns a sum of words in the processor's byte order into that of big-endian words (RFC 1071, 2).
u16 in_wire_order(u16 sum) {
  const auto bytes = std::bit_cast<Bytes<2>>(sum);
  return static_cast<u16>(bytes[0] << 8 | bytes[1]);
}

/// Sums 16-bit words for the Internet checksum. Every byte of a TCP stream is summed twice, so for
/// speed this adds eight bytes at a time in native byte order.
u64 sum_words(ByteView bytes) {
  const u8* next = bytes.data();
  const u8* const end = next + bytes.size();
  u128 wide = 0;
  u64 word = 0;
#pragma GCC unroll 4
  for (; end - next >= 8; next += 8) {
    std::memcpy(&word, next, sizeof word);
    wide += word;
  }
  if (u32 half = 0; end - next >= 4) {
    std::memcpy(&half, next, sizeof half);
    wide += half;
    next += sizeof half;
  }
  for (; next < end; next += std::min<std::ptrdiff_t>(2, end - next)) {
    wide += std::bit_cast<u16>(Bytes<2>{next[0], end - next > 1 ? next[1] : u8{0}});
  }
  const auto low = static_cast<u64>(wide);
  return in_wire_order(fold((low & 0xffffffff) + (low >> 32) + static_cast<u64>(wide >> 64)));
}

/// Like `internet_checksum`, and faster on so few bytes. An IPv4 header is a multiple of 4 bytes.
u16 ipv4_header_checksum(ByteView header) {
  u64 sum = 0;
  for (std::size_t at = 0; at < header.size(); at += sizeof(u32)) {
    u32 word = 0;
    std::memcpy(&word, &header[at], sizeof word);
    sum += word;
  }
  return static_cast<u16>(~in_wire_order(fold(sum)));
}

bool parse_ipv4(ByteView bytes, NetworkLayer& network) {
  if (bytes.size() < kSizeOf<Ipv4Header>) return false;
  const auto ip = decode_whole<Ipv4Header>(bytes);
  const std::size_t header_bytes = std::size_t{4} * ip.header_words;
  if (ip.version != 4 || header_bytes < kSizeOf<Ipv4Header> || header_bytes > ip.total_length ||
      ip.total_length > bytes.size()) {
    return false;
  }
  network.source = gid_of(ip.source);
  network.destination = gid_of(ip.destination);
  network.traffic_class = ip.traffic_class;
  network.protocol = ip.protocol;
  network.is_fragment = ip.more_fragments || ip.fragment_offset != 0;
  network.header = bytes.first(header_bytes);
  network.payload = bytes.first(ip.total_length).subspan(header_bytes);
  network.checksum_ok = ipv4_header_checksum(network.header) == 0;
  return true;
}

bool parse_ipv6(ByteView bytes, NetworkLayer& network) {
  ByteView payload = bytes;
  Ipv6Header ip{};
  if (!take(payload, ip) || ip.version != 6 || ip.payload_length > payload.size()) return false;
  network = {.source = ip.source,
             .destination = ip.destination,
             .traffic_class = ip.traffic_class,
             .protocol = ip.next_header,
             .is_fragment = false,
             .checksum_ok = true,
             .header = bytes.first(kSizeOf<Ipv6Header>),
             .payload = payload.first(ip.payload_length)};
  return true;
}

}  // namespace

u16 internet_checksum(ByteView bytes, u64 sum) {
  return static_cast<u16>(~fold(sum + sum_words(bytes)));
}

void seal_ipv4_header(std::span<u8, kSizeOf<Ipv4Header>> header) {
  constexpr std::size_t kChecksumAt = 10;
  const u16 checksum = ipv4_header_checksum(header);
  header[kChecksumAt] = static_cast<u8>(checksum >> 8);
  header[kChecksumAt + 1] = static_cast<u8>(checksum);
}

[[gnu::flatten]] std::optional<NetworkLayer> parse_network_layer(const LinkLayer& link) {
  std::optional<NetworkLayer> network(std::in_place);
  const EtherType type = link.header.type;
  const bool is_sound = type == EtherType::kIpv4
                            ? parse_ipv4(link.payload, *network)
                            : has_network_layer(type) && parse_ipv6(link.payload, *network);
  if (!is_sound) network.reset();
  return network;
}

bool transport_checksum_ok(const NetworkLayer& network) {
  // The 0xffff of a mapped IPv4 address is zero in one's complement, so the same sum works for IPv4
  // and IPv6.
  const u64 pseudo_header = sum_words(network.source) + sum_words(network.destination) +
                            network.protocol + network.payload.size();
  return internet_checksum(network.payload, pseudo_header) == 0;
}

}  // namespace qedsim::wire
