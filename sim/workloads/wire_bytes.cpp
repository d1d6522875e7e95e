#include "sim/workloads/wire_bytes.h"

#include "sim/host/host.h"

namespace qedsim::sim {

FabricLayout::Packets wire_bytes_for(const Host& host, u32 path_mtu, u64 length) {
  const verbs::PortAddress& address = host.spec().address;
  u32 payload = path_mtu;
  u32 headers = wire::base_overhead(address.mode);
  if (address.is_iwarp) {
    const u32 announced = wire::tcp_mss_for(host.ethernet_mtu(), address.gid);
    const u32 options = *host.params().nic.tcp_offload.timestamps ? wire::kTcpTimestampBytes : 0;
    const u32 segment = std::min<u32>(announced, hsi::kMaxIwarpMss) - options;
    const transport::MpaFraming framing{.markers = *host.params().nic.iwarp.markers};
    payload = framing.max_ulpdu(segment) - wire::DdpHeader{{.tagged = true}}.size();
    headers = host.ethernet_mtu() - announced + options + segment - payload;
  }
  const u32 overhead = headers + u32{kSizeOf<wire::EthernetHeader>} + wire::kFramingBytes;
  const u64 packets = std::max<u64>(1, divide_up(length, payload));
  return {.total = length + packets * overhead,
          .first = static_cast<u32>(std::min<u64>(length, payload)) + overhead,
          .last = static_cast<u32>(length - (packets - 1) * payload) + overhead};
}

}  // namespace qedsim::sim
