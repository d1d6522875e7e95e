#include "hal/wire/net/offload.h"

#include "hal/wire/net/tcp.h"

namespace qedsim::wire {
namespace {

constexpr std::size_t kBothMacsBytes = 2 * sizeof(MacAddress);

// Offsets of fields within their headers.
constexpr std::size_t kIpv4LengthAt = 2;
constexpr std::size_t kIpv4IdentificationAt = 4;
constexpr std::size_t kIpv4SumAt = 10;
constexpr std::size_t kIpv6LengthAt = 4;
constexpr std::size_t kUdpSumAt = 6;
constexpr std::size_t kTcpSequenceAt = 4;
constexpr std::size_t kTcpFlagsAt = 13;
constexpr std::size_t kTcpSumAt = 16;

constexpr u8 kFinAndPshFlags = 0x09;
constexpr u8 kCwrFlag = 0x80;

void store_word(ByteSpan bytes, std::size_t offset, u64 value) {
  bytes[offset] = static_cast<u8>(value >> 8);
  bytes[offset + 1] = static_cast<u8>(value);
}

/// Where a frame's IP header lies. Its length field is not consulted.
struct IpPlace {
  u32 offset;
  u32 bytes;
  bool is_v4;
  u8 protocol;
};

std::optional<IpPlace> find_ip_header(ByteView frame) {
  const auto link = parse_link_layer(frame);
  if (!link) return std::nullopt;
  const auto offset = static_cast<u32>(frame.size() - link->payload.size());
  if (link->header.type == EtherType::kIpv6) {
    const auto ip = decode<Ipv6Header>(link->payload);
    if (!ip) return std::nullopt;
    return IpPlace{offset, kSizeOf<Ipv6Header>, false, ip->next_header};
  }
  const auto ip = decode<Ipv4Header>(link->payload);
  if (link->header.type != EtherType::kIpv4 || !ip) return std::nullopt;
  const u32 bytes = 4U * ip->header_words;
  if (bytes < kSizeOf<Ipv4Header> || bytes > link->payload.size()) return std::nullopt;
  return IpPlace{offset, bytes, true, ip->protocol};
}

/// The offset of the checksum in the payload, if that is a whole TCP segment or UDP datagram.
std::optional<std::size_t> find_transport_checksum(const NetworkLayer& network) {
  if (network.is_fragment) return std::nullopt;
  if (network.protocol == kProtocolTcp && network.payload.size() >= kSizeOf<TcpHeader>)
    return kTcpSumAt;
  const auto udp = decode<UdpHeader>(network.payload);
  if (network.protocol == kProtocolUdp && udp && udp->length == network.payload.size())
    return kUdpSumAt;
  return std::nullopt;
}

}  // namespace

Frame with_vlan_tag(ByteView frame, u16 control) {
  Frame tagged(frame.size() + kSizeOf<VlanTag>);
  const ByteSpan bytes = tagged.bytes();
  copy_bytes(frame.first(kBothMacsBytes), bytes.begin());
  store_word(bytes, kBothMacsBytes, static_cast<u16>(EtherType::kVlan));
  store_word(bytes, kBothMacsBytes + 2, control);
  copy_bytes(frame.subspan(kBothMacsBytes),
             bytes.subspan(kBothMacsBytes + kSizeOf<VlanTag>).begin());
  return tagged;
}

Frame without_vlan_tag(ByteView frame) {
  Frame plain(frame.size() - kSizeOf<VlanTag>);
  copy_bytes(frame.first(kBothMacsBytes), plain.bytes().begin());
  copy_bytes(frame.subspan(kBothMacsBytes + kSizeOf<VlanTag>),
             plain.bytes().subspan(kBothMacsBytes).begin());
  return plain;
}

bool set_ip_length(ByteSpan frame) {
  const auto ip = find_ip_header(frame);
  if (!ip) return false;
  const ByteSpan packet = frame.subspan(ip->offset);
  if (ip->is_v4) {
    store_word(packet, kIpv4LengthAt, packet.size());
  } else {
    store_word(packet, kIpv6LengthAt, packet.size() - ip->bytes);
  }
  return true;
}

void set_ip_checksum(ByteSpan frame) {
  const auto ip = find_ip_header(frame);
  if (!ip || !ip->is_v4) return;
  const ByteSpan header = frame.subspan(ip->offset, ip->bytes);
  store_word(header, kIpv4SumAt, 0);
  store_word(header, kIpv4SumAt, internet_checksum(header));
}

bool set_transport_checksum(ByteSpan frame) {
  const auto link = parse_link_layer(frame);
  const auto network = link ? parse_network_layer(*link) : std::nullopt;
  const auto place = network ? find_transport_checksum(*network) : std::nullopt;
  if (!place) return false;
  const ByteSpan payload = frame.subspan(
      static_cast<std::size_t>(network->payload.data() - frame.data()), network->payload.size());
  store_word(payload, *place, 0);
  const auto sum_of = [](ByteView bytes) { return u64{0xffff} - internet_checksum(bytes); };
  const u16 checksum =
      internet_checksum(payload, sum_of(network->source) + sum_of(network->destination) +
                                     network->protocol + payload.size());
  // In UDP, 0 means that there is no checksum (RFC 768).
  store_word(payload, *place, checksum == 0 && *place == kUdpSumAt ? 0xffff : checksum);
  return true;
}

ChecksumVerdict check_transport_checksum(const NetworkLayer& network) {
  using enum ChecksumVerdict;
  const auto place = find_transport_checksum(network);
  if (!place) return kNotChecked;
  if (*place == kUdpSumAt && decode_whole<UdpHeader>(network.payload).checksum == 0)
    return network.header[0] >> 4 == 4 ? kNotChecked : kWrong;
  return transport_checksum_ok(network) ? kRight : kWrong;
}

std::optional<Segmenter> Segmenter::of(Frame frame, u32 mss) {
  const auto ip = find_ip_header(frame.bytes());
  if (!ip || ip->protocol != kProtocolTcp || mss == 0) return std::nullopt;
  Segmenter segmenter;
  segmenter.tcp_offset_ = ip->offset + ip->bytes;
  const auto tcp = decode<TcpHeader>(frame.bytes().subspan(segmenter.tcp_offset_));
  if (!tcp || 4U * tcp->header_words < kSizeOf<TcpHeader>) return std::nullopt;
  segmenter.header_bytes_ = segmenter.tcp_offset_ + 4U * tcp->header_words;
  if (segmenter.header_bytes_ >= frame.size()) return std::nullopt;
  if (ip->is_v4) segmenter.ipv4_offset_ = ip->offset;
  segmenter.mss_ = mss;
  segmenter.whole_ = std::move(frame);
  return segmenter;
}

Frame Segmenter::next() {
  const ByteView rest = whole_.bytes().subspan(header_bytes_ + taken_);
  const ByteView payload = rest.first(std::min<std::size_t>(mss_, rest.size()));
  Frame frame(header_bytes_ + payload.size());
  const ByteSpan bytes = frame.bytes();
  copy_bytes(whole_.bytes().first(header_bytes_), bytes.begin());
  copy_bytes(payload, bytes.subspan(header_bytes_).begin());

  if (ipv4_offset_) {
    const ByteSpan ip = bytes.subspan(*ipv4_offset_);
    store_word(ip, kIpv4IdentificationAt,
               decode_whole<Ipv4Header>(ip).identification + taken_ / mss_);
  }
  const ByteSpan tcp = bytes.subspan(tcp_offset_);
  const u32 sequence = decode_whole<TcpHeader>(tcp).sequence + taken_;
  store_word(tcp, kTcpSequenceAt, sequence >> 16);
  store_word(tcp, kTcpSequenceAt + 2, sequence);
  if (taken_ != 0) tcp[kTcpFlagsAt] &= static_cast<u8>(~kCwrFlag);
  taken_ += static_cast<u32>(payload.size());
  if (!is_done()) tcp[kTcpFlagsAt] &= static_cast<u8>(~kFinAndPshFlags);

  set_ip_length(bytes);
  set_ip_checksum(bytes);
  set_transport_checksum(bytes);
  return frame;
}

}  // namespace qedsim::wire
