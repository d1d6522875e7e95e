// Whole RoCE packets: version 1, and version 2 on IPv4 and IPv6.
#pragma once

#include "hal/wire/net/ip.h"
#include "hal/wire/roce/extensions.h"
#include "hal/wire/roce/operation.h"
#include "hal/wire/roce/selective.h"

namespace qedsim::wire {

inline constexpr u16 kRoceUdpPort = 4791;

enum class RoceMode : u8 { kV1, kV2Ipv4, kV2Ipv6 };

/// The fields of the Ethernet, IP (or GRH) and UDP headers that precede the BTH.
struct Path {
  RoceMode mode;
  MacAddress source_mac;
  MacAddress destination_mac;
  u16 vlan;  ///< 0 for no tag.
  Gid source;
  Gid destination;
  u8 traffic_class;
  u8 hop_limit;
  u32 flow_label;
  u16 udp_source_port;
};

/// The BTH and its extensions. Only those that the opcode calls for have meaning.
struct TransportHeaders {
  Bth bth;
  Deth deth;
  Feth flush;
  Reth reth;
  AtomicEth atomic;
  Aeth aeth;
  AtomicAckEth atomic_ack;
  ImmDt immediate;
  Ieth invalidate;
  Xrceth xrc;
  Peth placement;
  Probe probe;
  Telemetry telemetry;

  [[nodiscard]] OperationTraits traits() const { return traits_of(bth.operation); }
  [[nodiscard]] bool has_placement() const {
    return bth.is_selective() && is_reliable_connection(bth.service) &&
           (traits().message == Message::kSend || traits().message == Message::kWrite);
  }
  /// Whether the PETH is followed by the RETH of the message's first packet.
  [[nodiscard]] bool repeats_reth() const {
    return has_placement() && traits().message == Message::kWrite && !traits().first;
  }
  /// Whether this is an ACK whose payload, if any, is a bitmap.
  [[nodiscard]] bool has_sack() const {
    return bth.is_selective() && bth.operation == Operation::kAcknowledge &&
           aeth.kind == AckKind::kAck;
  }
  /// The bytes of the slots that follow the last header.
  [[nodiscard]] u32 slot_bytes() const {
    return bth.has(own_header::kTelemetry) ? telemetry.slots * u32{kSizeOf<HopRecord>} : 0;
  }
};

/// Calls `visit` on each of qedsim's own headers that the BTH announces, in wire order.
template <class Headers, class Visitor>
void for_each_own_header(Headers& headers, const Visitor& visit) {
  if (headers.has_placement()) visit(headers.placement);
  if (headers.repeats_reth()) visit(headers.reth);
  if (headers.bth.has(own_header::kProbe)) visit(headers.probe);
  if (headers.bth.has(own_header::kTelemetry)) visit(headers.telemetry);
}

/// Calls `visit` on each header after the BTH, in wire order.
template <class Headers, class Visitor>
void for_each_extension(Headers& headers, const Visitor& visit) {
  if (headers.bth.service == Service::kCnp) return;
  const OperationTraits traits = headers.traits();
  if (headers.bth.service == Service::kUd) visit(headers.deth);
  if (headers.bth.service == Service::kXrc && !traits.is_response()) visit(headers.xrc);
  if (traits.message == Message::kFlush) visit(headers.flush);
  if (traits.has_reth()) visit(headers.reth);
  if (traits.message == Message::kAtomic) visit(headers.atomic);
  if (traits.has_aeth()) visit(headers.aeth);
  if (traits.message == Message::kAtomicAck) visit(headers.atomic_ack);
  if (traits.rider == Rider::kImmediate) visit(headers.immediate);
  if (traits.rider == Rider::kInvalidate) visit(headers.invalidate);
  if (headers.bth.own_headers != 0) for_each_own_header(headers, visit);
}

struct RocePacket {
  TransportHeaders headers;
  ByteView payload;  ///< Without the pad. Points into the frame.
  ByteView slots;    ///< Those of `headers.telemetry`.
  bool icrc_ok;
};

/// To a reader of `kIbta`, such as a qed, `Bth::own_headers` is reserved and means nothing.
enum class Dialect : u8 { kIbta, kExtended };

bool is_roce(const LinkLayer& link, const NetworkLayer& network);

/// Parses a packet for which `is_roce` is true. Returns nothing if it is too short for its headers.
std::optional<RocePacket> parse_roce(const NetworkLayer& network,
                                     Dialect dialect = Dialect::kExtended);

struct UnsealedFrame {
  Frame frame;
  u32 payload_offset;
};

/// The size of the frame that `build_roce` would return.
u32 roce_frame_bytes(const Path& path, const TransportHeaders& headers, u32 payload_bytes);

/// Writes the headers, empty slots and the pad. The payload and the ICRC are left for the caller.
UnsealedFrame build_roce(const Path& path, const TransportHeaders& headers, u32 payload_bytes);

/// Returns the overhead of every packet: the headers from IP or GRH through the BTH, and the ICRC.
u32 base_overhead(RoceMode mode);

/// The Ethernet MTU that every packet of a connection with this path MTU fits in.
u32 ethernet_mtu_for(RoceMode mode, u32 path_mtu, Service service = Service::kRc);

/// Formats the opcode and the fields of each transport header on one line.
std::string describe_transport(const TransportHeaders& headers, std::size_t payload_bytes);

}  // namespace qedsim::wire
