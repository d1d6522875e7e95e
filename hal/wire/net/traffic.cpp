#include "hal/wire/net/traffic.h"

#include "hal/base/random.h"
#include "hal/wire/net/ecn.h"
#include "hal/wire/net/ip.h"

namespace qedsim::wire {
namespace {

template <std::size_t N>
u64 hash_bytes(u64 hash, const Bytes<N>& bytes) {
  u64 word = 0;
  for (const u8 byte : bytes) word = word * 0x100000001b3 + byte;
  return Random::mix(hash ^ word);
}

u64 with_ports(u64 hash, u8 protocol, ByteView transport) {
  // The ports are at the same offsets in TCP and UDP.
  const auto ports = decode<UdpHeader>(transport);
  if (!ports || (protocol != kProtocolUdp && protocol != kProtocolTcp)) return hash;
  return Random::mix(hash ^ (u64{ports->source_port} << 16 | ports->destination_port));
}

}  // namespace

[[gnu::flatten]] u8 traffic_class_of(ByteView frame) {
  const auto link = parse_link_layer(frame);
  if (!link) return 0;
  const ByteView packet = link->payload;
  if (link->header.type == EtherType::kIpv4) {
    return packet.size() < kSizeOf<Ipv4Header> ? 0 : decode_whole<Ipv4Header>(packet).traffic_class;
  }
  if (has_network_layer(link->header.type)) {
    if (packet.size() < kSizeOf<Ipv6Header>) return 0;
    const u8 traffic_class = decode_whole<Ipv6Header>(packet).traffic_class;
    return link->header.type == EtherType::kIpv6 ? traffic_class
                                                 : static_cast<u8>(traffic_class & ~kEcnMask);
  }
  return link->vlan ? traffic_class_for(link->vlan->priority) : 0;
}

[[gnu::flatten]] u64 flow_hash(ByteView frame, u64 salt) {
  const auto link = parse_link_layer(frame);
  if (!link) return salt;
  const u64 hash = hash_bytes(hash_bytes(salt, link->header.source), link->header.destination);
  ByteView rest = link->payload;
  if (Ipv4Header ip{}; link->header.type == EtherType::kIpv4 && take(rest, ip)) {
    return with_ports(hash_bytes(hash_bytes(hash, ip.source), ip.destination), ip.protocol, rest);
  }
  if (Ipv6Header ip{}; has_network_layer(link->header.type) && take(rest, ip)) {
    return with_ports(hash_bytes(hash_bytes(hash ^ ip.flow_label, ip.source), ip.destination),
                      ip.next_header, rest);
  }
  return hash;
}

}  // namespace qedsim::wire
