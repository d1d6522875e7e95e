#include "hal/wire/roce/roce.h"

#include "hal/wire/net/envelope.h"
#include "hal/wire/roce/icrc.h"

namespace qedsim::wire {
namespace {

EtherType ether_type_of(RoceMode mode) {
  if (mode == RoceMode::kV1) return EtherType::kRoceV1;
  return mode == RoceMode::kV2Ipv4 ? EtherType::kIpv4 : EtherType::kIpv6;
}

/// Writes all headers that precede the BTH. `out` is the whole frame.
ByteSpan write_lower_layers(ByteSpan out, const Path& path) {
  const bool is_v1 = path.mode == RoceMode::kV1;
  out = write_envelope(out, path, ether_type_of(path.mode), is_v1 ? kProtocolBth : kProtocolUdp);
  if (is_v1) return out;
  // The ICRC protects the datagram, so the UDP checksum is 0 (IBTA vol. 1, A17.3.2).
  return encode_into(out, UdpHeader{.source_port = path.udp_source_port,
                                    .destination_port = kRoceUdpPort,
                                    .length = static_cast<u16>(out.size())});
}

bool read_roce(const NetworkLayer& network, Dialect dialect, RocePacket& packet) {
  const std::size_t udp_bytes = network.protocol == kProtocolUdp ? kSizeOf<UdpHeader> : 0;
  if (network.payload.size() < udp_bytes + kIcrcBytes) return false;
  const ByteView covered(network.header.data(),
                         network.header.size() + network.payload.size() - kIcrcBytes);
  const std::size_t bth_offset = network.header.size() + udp_bytes;

  ByteView rest = covered.subspan(bth_offset);
  bool whole = take(rest, packet.headers.bth);
  // Only a reliable connection can have agreed on headers of our own.
  Bth& bth = packet.headers.bth;
  if (bth.own_headers != 0 && (dialect == Dialect::kIbta || (!is_reliable_connection(bth.service) &&
                                                             bth.service != Service::kFeedback))) {
    bth.own_headers = 0;
  }
  for_each_extension(packet.headers, [&](auto& header) { whole = whole && take(rest, header); });
  const u32 slot_bytes = packet.headers.slot_bytes();
  if (!whole || rest.size() < slot_bytes + bth.pad) return false;

  packet.slots = rest.first(slot_bytes);
  packet.payload = rest.subspan(slot_bytes, rest.size() - slot_bytes - bth.pad);
  packet.icrc_ok = compute_icrc(covered, bth_offset) ==
                   decode_whole<IcrcField>(network.payload.last(kIcrcBytes)).value;
  return true;
}

}  // namespace

bool is_roce(const LinkLayer& link, const NetworkLayer& network) {
  if (link.header.type == EtherType::kRoceV1) return network.protocol == kProtocolBth;
  if (network.protocol != kProtocolUdp || network.is_fragment) return false;
  const auto udp = decode<UdpHeader>(network.payload);
  return udp && udp->destination_port == kRoceUdpPort;
}

[[gnu::flatten]] std::optional<RocePacket> parse_roce(const NetworkLayer& network,
                                                      Dialect dialect) {
  std::optional<RocePacket> packet(std::in_place);
  if (!read_roce(network, dialect, *packet)) packet.reset();
  return packet;
}

u32 roce_frame_bytes(const Path& path, const TransportHeaders& headers, u32 payload_bytes) {
  std::size_t size = link_layer_bytes(path.vlan) + base_overhead(path.mode) + headers.slot_bytes() +
                     round_up(payload_bytes, 4);
  for_each_extension(headers, [&]<class Header>(const Header&) { size += kSizeOf<Header>; });
  return static_cast<u32>(size);
}

[[gnu::flatten]] UnsealedFrame build_roce(const Path& path, const TransportHeaders& headers,
                                          u32 payload_bytes) {
  const u32 slot_bytes = headers.slot_bytes();
  const u32 size = roce_frame_bytes(path, headers, payload_bytes);

  Frame frame(size);
  ByteSpan out = write_lower_layers(frame.bytes(), path);
  Bth bth = headers.bth;
  bth.pad = static_cast<u8>(round_up(payload_bytes, 4) - payload_bytes);
  out = encode_into(out, bth);
  for_each_extension(headers, [&](const auto& header) { out = encode_into(out, header); });
  std::ranges::fill(out.first(slot_bytes), 0);
  out = out.subspan(slot_bytes);
  std::ranges::fill(out.subspan(payload_bytes), 0);
  return {std::move(frame), static_cast<u32>(size - out.size())};
}

u32 base_overhead(RoceMode mode) {
  const u32 network = mode == RoceMode::kV2Ipv4 ? kSizeOf<Ipv4Header> : kSizeOf<Ipv6Header>;
  const u32 udp = mode == RoceMode::kV1 ? 0 : kSizeOf<UdpHeader>;
  return network + udp + u32{kSizeOf<Bth>} + kIcrcBytes;
}

u32 ethernet_mtu_for(RoceMode mode, u32 path_mtu, Service service) {
  const u32 xrceth = service == Service::kXrc ? kSizeOf<Xrceth> : 0;
  return path_mtu + base_overhead(mode) + xrceth + u32{kSizeOf<Reth> + kSizeOf<ImmDt>};
}

std::string describe_transport(const TransportHeaders& headers, std::size_t payload_bytes) {
  const Bth& bth = headers.bth;
  if (bth.service == Service::kCnp) return fmt::format("cnp qp={:#x}", bth.destination_qp);
  std::string text = bth.service == Service::kFeedback
                         ? fmt::format("feedback qp={:#x}{}", bth.destination_qp,
                                       bth.backward_congestion ? " marked" : "")
                         : fmt::format("{} {} qp={:#x} psn={}", name_of(bth.service),
                                       name_of(bth.operation), bth.destination_qp, bth.psn);
  if (bth.ack_request) text += " ack_request";
  if (bth.solicited) text += " solicited";
  if (bth.is_selective())
    text += fmt::format(" selective round={}{}", bth.round, bth.repair ? " repair" : "");
  for_each_extension(headers, [&](const auto& header) { text += describe(header); });
  if (payload_bytes != 0) text += fmt::format(" payload={}", payload_bytes);
  return text;
}

}  // namespace qedsim::wire
