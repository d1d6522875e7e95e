#include "hal/wire/roce/icrc.h"

#include "hal/base/crc.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::wire {
namespace {

/// The ICRC starts with this many bytes of ones, in place of InfiniBand's local route header.
constexpr std::size_t kMaskedLrhBytes = 8;
constexpr std::size_t kLongestIpv4Header = 60;

bool starts_with_ipv4(ByteView packet) { return packet[0] >> 4 == 4; }

}  // namespace

[[gnu::noinline]] u32 compute_icrc(ByteView packet, std::size_t bth_offset) {
  // Fields that routers and switches may change are replaced by ones.
  constexpr std::size_t kCongestionByte = 4;
  // The first part ends with the BTH. Both parts of a usual packet are then multiples of 16 bytes,
  // on which the CRC is fastest.
  const std::size_t masked_bytes = bth_offset + kSizeOf<Bth>;
  Bytes<kMaskedLrhBytes + kLongestIpv4Header + kSizeOf<UdpHeader> + kSizeOf<Bth>> masked;
  std::fill_n(masked.begin(), kMaskedLrhBytes, 0xff);
  const ByteSpan header = ByteSpan(masked).subspan(kMaskedLrhBytes, masked_bytes);
  copy_bytes(packet.first(masked_bytes), header.begin());

  const bool ipv4 = starts_with_ipv4(packet);
  if (ipv4) {
    header[1] = header[8] = header[10] = header[11] = 0xff;  // TOS, TTL and checksum.
  } else {
    header[0] |= 0x0f;  // Traffic class, flow label and hop limit.
    header[1] = header[2] = header[3] = header[7] = 0xff;
  }
  const bool has_udp = ipv4 || bth_offset > kSizeOf<Ipv6Header>;
  if (has_udp) header[bth_offset - 2] = header[bth_offset - 1] = 0xff;  // The UDP checksum.
  header[bth_offset + kCongestionByte] = 0xff;

  const u32 crc = crc32_of(ByteView(masked).first(kMaskedLrhBytes + masked_bytes));
  return crc32_of(packet.subspan(masked_bytes), crc);
}

[[gnu::flatten]] bool seal_icrc(ByteSpan frame) {
  const auto link = parse_link_layer(frame);
  if (!link || !has_network_layer(link->header.type) || link->payload.empty()) return false;
  const ByteView packet = link->payload;
  const std::size_t bth_offset =
      (starts_with_ipv4(packet) ? std::size_t{4} * (packet[0] & 0x0f) : kSizeOf<Ipv6Header>)+(
          link->header.type == EtherType::kRoceV1 ? 0 : kSizeOf<UdpHeader>);
  if (bth_offset < kSizeOf<Ipv4Header> || packet.size() < bth_offset + kSizeOf<Bth> + kIcrcBytes) {
    return false;
  }
  if (link->header.type != EtherType::kRoceV1) {
    const u8 protocol = packet[starts_with_ipv4(packet) ? 9 : 6];
    const auto udp = decode_whole<UdpHeader>(packet.subspan(bth_offset - kSizeOf<UdpHeader>));
    if (protocol != kProtocolUdp || udp.destination_port != kRoceUdpPort) return false;
  }
  const u32 icrc = compute_icrc(packet.first(packet.size() - kIcrcBytes), bth_offset);
  encode_into(frame.last(kIcrcBytes), IcrcField{icrc});
  return true;
}

}  // namespace qedsim::wire
