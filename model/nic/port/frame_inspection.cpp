#include "model/nic/port/frame_inspection.h"

#include "hal/wire/net/offload.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::nic {
namespace {

using platform::frames::Filter;
using platform::frames::Vport;

bool has_filter(const Vport& vport, const Filter& filter) {
  return std::ranges::find(vport.filters, filter) != vport.filters.end();
}

bool accepts_group(const Vport& vport, const wire::MacAddress& group) {
  if (group == wire::MacAddress{0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
    return vport.mode.takes_broadcasts;
  const u8 bin = hsi::multicast_bin_of(group);
  return !vport.mode.drops_multicasts &&
         (vport.mode.takes_all_multicasts || (vport.bins[bin / 8] >> bin % 8 & 1) != 0);
}

}  // namespace

bool accepts(const Vport& vport, const wire::LinkLayer& link) {
  using enum hsi::FilterType;
  const wire::MacAddress& mac = link.header.destination;
  const u16 vlan = link.vlan ? link.vlan->id : u16{0};
  const bool takes_vlan = vlan == 0 || vport.takes_any_vlan || has_filter(vport, {kVlan, {}, vlan});
  if (wire::is_multicast(mac)) return takes_vlan && accepts_group(vport, mac);
  if (vport.mode.drops_unicasts) return false;
  return has_filter(vport, {kMacAndVlan, mac, vlan}) ||
         (takes_vlan && (vport.mode.is_promiscuous() || has_filter(vport, {kMac, mac})));
}

bool has_expired(const wire::LinkLayer& link) {
  if (link.header.type == wire::EtherType::kIpv4) {
    const auto ip = decode<wire::Ipv4Header>(link.payload);
    return ip && ip->time_to_live == 0;
  }
  const auto ip = decode<wire::Ipv6Header>(link.payload);
  return link.header.type == wire::EtherType::kIpv6 && ip && ip->hop_limit == 0;
}

hsi::ParseFlags parse_flags_of(const wire::LinkLayer& link) {
  using Flags = hsi::ParseFlags;
  Flags flags{.has_vlan = link.vlan.has_value()};
  if (link.header.type == wire::EtherType::kIpv4) flags.network = Flags::Network::kIpv4;
  if (link.header.type == wire::EtherType::kIpv6) flags.network = Flags::Network::kIpv6;
  if (flags.network == Flags::Network::kUnknown) return flags;
  const auto network = wire::parse_network_layer(link);
  flags.ip_header_is_wrong = !network || !network->checksum_ok;
  if (flags.ip_header_is_wrong) return flags;

  flags.is_fragment = network->is_fragment;
  if (network->protocol == wire::kProtocolTcp) flags.transport = Flags::Transport::kTcp;
  if (network->protocol == wire::kProtocolUdp) flags.transport = Flags::Transport::kUdp;
  // The ICRC protects a RoCEv2 packet, whose UDP checksum is 0 even on IPv6.
  if (wire::is_roce(link, *network)) return flags;
  const wire::ChecksumVerdict verdict = wire::check_transport_checksum(*network);
  flags.checksum_was_checked = verdict != wire::ChecksumVerdict::kNotChecked;
  flags.checksum_is_wrong = verdict == wire::ChecksumVerdict::kWrong;
  return flags;
}

Buffer grh_and_payload_of(const wire::LinkLayer& link) {
  constexpr std::size_t kGrhBytes = kSizeOf<wire::Ipv6Header>;
  const wire::NetworkLayer network = *wire::parse_network_layer(link);
  const wire::RocePacket packet = *wire::parse_roce(network);
  if (packet.headers.bth.destination_qp == hsi::kGsiQp &&
      packet.headers.deth.queue_key != hsi::kGsiQueueKey) {
    return {};
  }
  const ByteView header = link.header.type == wire::EtherType::kIpv4
                              ? network.header.first(kSizeOf<wire::Ipv4Header>)
                              : network.header;
  Buffer data(kGrhBytes + packet.payload.size());
  std::ranges::fill(data.bytes().first(kGrhBytes), 0);
  copy_bytes(header, data.bytes().subspan(kGrhBytes - header.size()).begin());
  copy_bytes(packet.payload, data.bytes().subspan(kGrhBytes).begin());
  return data;
}

}  // namespace qedsim::nic
