// Writes the Ethernet and IP headers around a packet, from a Path or a TcpPath.
#pragma once

#include "hal/wire/net/ip.h"

namespace qedsim::wire {

constexpr std::size_t link_layer_bytes(u16 vlan) {
  return kSizeOf<EthernetHeader> + (vlan != 0 ? kSizeOf<VlanTag> : 0);
}

/// `out` is the whole frame, and its size sets the length fields. Returns the IP payload.
template <class AnyPath>
ByteSpan write_envelope(ByteSpan out, const AnyPath& path, EtherType type, u8 protocol) {
  out = encode_into(out, EthernetHeader{path.destination_mac, path.source_mac,
                                        path.vlan != 0 ? EtherType::kVlan : type});
  if (path.vlan != 0) out = encode_into(out, VlanTag{.id = path.vlan, .type = type});
  if (type != EtherType::kIpv4) {
    return encode_into(
        out, Ipv6Header{.traffic_class = path.traffic_class,
                        .flow_label = path.flow_label,
                        .payload_length = static_cast<u16>(out.size() - kSizeOf<Ipv6Header>),
                        .next_header = protocol,
                        .hop_limit = path.hop_limit,
                        .source = path.source,
                        .destination = path.destination});
  }
  const Ipv4Header ip{.traffic_class = path.traffic_class,
                      .total_length = static_cast<u16>(out.size()),
                      .dont_fragment = true,
                      .time_to_live = path.hop_limit,
                      .protocol = protocol,
                      .source = ipv4_of(path.source),
                      .destination = ipv4_of(path.destination)};
  const ByteSpan payload = encode_into(out, ip);
  seal_ipv4_header(out.first<kSizeOf<Ipv4Header>>());
  return payload;
}

}  // namespace qedsim::wire
