#include "hal/hsi/iwarp.h"

namespace qedsim::hsi {
namespace {

constexpr u8 kLargestWindowScale = 14;

wire::MacAddress reversed_mac(wire::MacAddress mac) {
  std::ranges::reverse(mac);
  return mac;
}

Bytes<16> with_words_reversed(Bytes<16> bytes) {
  for (auto* word = bytes.begin(); word != bytes.end(); word += 4) std::reverse(word, word + 4);
  return bytes;
}

Bytes<16> ip_field_of(const wire::Gid& ip) {
  return wire::is_ipv4(ip) ? Bytes<16>{ip[15], ip[14], ip[13], ip[12]} : with_words_reversed(ip);
}

wire::Gid ip_in(const Bytes<16>& field, bool is_ipv6) {
  return is_ipv6 ? with_words_reversed(field)
                 : wire::gid_of({field[3], field[2], field[1], field[0]});
}

}  // namespace

TcpAddresses TcpAddresses::of(const wire::TcpPath& path) {
  return {.local_mac = reversed_mac(path.source_mac),
          .remote_mac = reversed_mac(path.destination_mac),
          .vlan = path.vlan,
          .ip_version = static_cast<u8>(wire::is_ipv4(path.source) ? 0 : 1),
          .remote_ip = ip_field_of(path.destination),
          .local_ip = ip_field_of(path.source),
          .flow_label = path.flow_label,
          .hop_limit = path.hop_limit,
          .traffic_class = path.traffic_class,
          .remote_port = path.destination_port,
          .local_port = path.source_port};
}

wire::TcpPath TcpAddresses::path() const {
  return {.source_mac = reversed_mac(local_mac),
          .destination_mac = reversed_mac(remote_mac),
          .vlan = vlan,
          .source = ip_in(local_ip, ip_version != 0),
          .destination = ip_in(remote_ip, ip_version != 0),
          .source_port = local_port,
          .destination_port = remote_port,
          .traffic_class = traffic_class,
          .hop_limit = hop_limit,
          .flow_label = flow_label};
}

u32 TcpOffloadData::first_window() const {
  return x_receive_window != 0 ? x_receive_window : 0x8000U << window_scale;
}

bool TcpOffloadData::is_sound() const {
  const wire::TcpPath path = tcp.path();
  return mss >= kMinIwarpMss && mss <= kMaxIwarpMss && window_scale <= kLargestWindowScale &&
         first_window() >= kMinTcpWindow && first_window() <= kMaxTcpWindow && is_named(side) &&
         is_named(mode) && tcp.ip_version <= 1 && tcp.vlan <= 0xfff && tcp.flow_label <= 0xfffff &&
         wire::is_ipv4(path.source) == wire::is_ipv4(path.destination) &&
         (side == TcpSide::kActive || syn_bytes >= kSizeOf<wire::TcpHeader>);
}

bool MpaOffloadData::is_sound() const {
  return is_named(mode) && is_named(side) && ird <= kMaxIwarpReads && ord <= kMaxIwarpReads &&
         outgoing.length <= wire::kMaxMpaPrivateData && statistics_queue < kStatisticsQueues &&
         (mode == MpaMode::kBasic ||
          outgoing.length >= kSizeOf<wire::MpaDepths>)&&(!rejects || side == TcpSide::kPassive);
}

bool IwarpCreateQpData::is_sound() const {
  return send_pages >= 1 && send_pages <= kMaxIwarpSendPages && (uses_srq || receive_pages >= 1) &&
         receive_pages <= kMaxIwarpReceivePages && x_max_sges <= kMaxSges;
}

CreateQpData IwarpCreateQpData::half(bool sends) const {
  CreateQpData data{};
  data.handle = handle;
  data.pages = sends ? send_pages : receive_pages;
  data.pd = pd;
  data.dpi = dpi;
  data.cq = sends ? send_cq : receive_cq;
  data.signal_all = signal_all;
  data.attributes.allow_read = allow_read || !x_limits_rights;
  data.attributes.allow_write = allow_write || !x_limits_rights;
  data.privileged = privileged;
  data.uses_srq = uses_srq && !sends;
  data.srq = srq;
  data.max_sges = x_max_sges != 0 ? x_max_sges : u8{kMaxSges};
  return data;
}

}  // namespace qedsim::hsi
