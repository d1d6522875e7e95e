#include "hal/wire/net/ecn.h"

#include "hal/wire/net/ip.h"

namespace qedsim::wire {

Frame marked_congested(const Frame& frame) {
  const auto link = parse_link_layer(frame.bytes());
  const auto network = link ? parse_network_layer(*link) : std::nullopt;
  if (!network || !network->checksum_ok || link->header.type == EtherType::kRoceV1) return frame;

  // Captures may hold the same bytes, so they are never changed in place.
  Frame copy = Frame::copy_of(frame.bytes());
  const ByteSpan header = copy.bytes().last(link->payload.size()).first(network->header.size());
  if (link->header.type == EtherType::kIpv6) {
    auto ip = decode_whole<Ipv6Header>(header);
    ip.traffic_class |= kCongestionExperienced;
    encode_into(header, ip);
  } else {
    auto ip = decode_whole<Ipv4Header>(header);
    ip.traffic_class |= kCongestionExperienced;
    ip.checksum = 0;
    encode_into(header, ip);
    ip.checksum = internet_checksum(header);
    encode_into(header, ip);
  }
  return copy;
}

}  // namespace qedsim::wire
