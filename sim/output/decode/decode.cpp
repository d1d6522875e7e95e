#include "sim/output/decode/decode.h"

#include "hal/base/random.h"
#include "hal/wire/net/neighbour.h"
#include "hal/wire/net/pfc.h"
#include "hal/wire/net/tcp.h"
#include "hal/wire/roce/cm.h"
#include "hal/wire/roce/telemetry.h"
#include "hal/wire/ulp/rpc_summary.h"
#include "hal/wire/ulp/smc_summary.h"
#include "sim/output/decode/decode_iwarp.h"

namespace qedsim::sim {
namespace {

/// The kinds of frame that have no enumeration of their own.
enum class PlainFrame : u8 { kPfc, kMacControl, kTcp, kUdp, kIp, kMad };
/// What a packet of selective repeat can be, besides its operation.
enum class SelectiveFrame : u8 { kSelective, kRepair, kSack };

void name_type(DecodedFrame& frame, NamedEnum auto type) {
  frame.text += fmt::format(" {}", frame.types.emplace_back(name_of(type)));
}

template <NamedEnum Type>
void append_names(std::vector<std::string>& names) {
  std::ranges::copy_if(enum_names<Type>(), std::back_inserter(names),
                       [](const std::string& name) { return !name.empty(); });
}

void mark_undecoded(DecodedFrame& frame, std::string_view header) {
  frame.text += fmt::format(" undecoded: bad {} header", header);
  frame.undecoded = true;
}

void check(DecodedFrame& frame, bool ok, std::string_view checksum) {
  if (ok || frame.context.is_cut) return;
  frame.text += fmt::format(" bad {}", checksum);
  frame.bad_checksum = true;
}

void decode_mac_control(ByteView bytes, DecodedFrame& frame) {
  const auto times = wire::parse_pfc(bytes);
  name_type(frame, times ? PlainFrame::kPfc : PlainFrame::kMacControl);
  for (unsigned priority = 0; times && priority < wire::kPriorities; ++priority) {
    if (const auto quanta = (*times)[priority])
      frame.text += fmt::format(" priority{}={}", priority, *quanta);
  }
}

void decode_neighbour(const wire::LinkLayer& link, DecodedFrame& frame) {
  const auto network = wire::parse_network_layer(link);
  const auto message = wire::parse_neighbour(link);
  if (!message) return mark_undecoded(frame, network ? "neighbour discovery" : "ARP");
  name_type(frame, message->type());
  frame.text += wire::describe_neighbour(*message);
  frame.is_reply = message->is_answer;
  if (network) check(frame, wire::transport_checksum_ok(*network), "icmp checksum");
}

void decode_mad(ByteView payload, DecodedFrame& frame) {
  if (payload.size() != wire::kMadBytes) return mark_undecoded(frame, "MAD");
  const auto mad = wire::parse_cm(payload);
  if (!mad) {
    name_type(frame, PlainFrame::kMad);
    frame.text += describe(decode_whole<wire::MadHeader>(payload));
    return;
  }
  frame.text += " " + wire::describe_cm(*mad);
  frame.types.push_back(name_of(mad->type()));
  frame.is_reply = mad->is_reply();
  frame.transaction = mad->transaction;
}

void add_smc(const std::optional<wire::smc::Summary>& summary, DecodedFrame& frame) {
  if (!summary) return;
  frame.text += summary->text;
  frame.types.push_back(summary->type);
  frame.is_reply = summary->is_reply;
}

void decode_send(ByteView payload, DecodedFrame& frame) {
  add_smc(wire::smc::summarize_send(payload), frame);
  const auto summary = wire::rpc::summarize(payload);
  if (!summary) return;
  frame.text += summary->text;
  frame.types.insert(frame.types.end(), summary->types.begin(), summary->types.end());
  frame.is_reply = summary->is_reply;
}

void decode_selective(const wire::RocePacket& packet, DecodedFrame& frame) {
  const wire::Bth& bth = packet.headers.bth;
  // The operation stays last, since the last type labels the frame.
  const auto add = [&](SelectiveFrame type) {
    frame.types.insert(frame.types.end() - 1, name_of(type));
  };
  add(SelectiveFrame::kSelective);
  if (bth.repair) add(SelectiveFrame::kRepair);
  if (!packet.headers.has_sack() || packet.payload.empty()) return;
  add(SelectiveFrame::kSack);
  frame.text += " sack";
  if (frame.context.is_cut) return;
  const auto psn_at = [&](u32 distance) { return (bth.psn + distance) & 0xffffff; };
  char separator = '=';
  for (const auto [first, last] : wire::runs_in_sack(packet.payload)) {
    frame.text += fmt::format("{}{}", std::exchange(separator, ','), psn_at(first));
    if (last != first) frame.text += fmt::format("-{}", psn_at(last));
  }
}

void decode_roce(const wire::NetworkLayer& network, DecodedFrame& frame) {
  const auto packet = wire::parse_roce(network);
  if (!packet) return mark_undecoded(frame, "transport");
  frame.text += " " + wire::describe_transport(packet->headers, packet->payload.size());
  for (const wire::Hop& hop : wire::hops_in(packet->headers.telemetry, packet->slots)) {
    frame.text += " hop" + describe(hop.record());
  }
  check(frame, packet->icrc_ok, "icrc");
  const wire::Bth& bth = packet->headers.bth;
  if (!is_named(bth.service) || !is_named(bth.operation)) mark_undecoded(frame, "transport");

  frame.roce = {network.source, network.destination, packet->headers};
  frame.types.push_back(name_of(bth.service));
  if (wire::is_notification(bth.service)) return;
  frame.types.push_back(name_of(bth.operation));
  if (bth.is_selective()) decode_selective(*packet, frame);
  const wire::OperationTraits traits = packet->headers.traits();
  frame.is_reply = traits.is_response();
  if (bth.service == wire::Service::kUd && bth.destination_qp == wire::kMadQp) {
    decode_mad(packet->payload, frame);
  } else if (bth.service == wire::Service::kRc && traits.message == wire::Message::kSend &&
             traits.first) {
    decode_send(packet->payload, frame);
  }
}

/// A hash that is the same for a TCP segment and its retransmissions.
u64 identity_of(const wire::NetworkLayer& network, const wire::TcpHeader& header) {
  u64 hash = Random::mix(u64{header.source_port} << 48 | u64{header.destination_port} << 32 |
                         header.sequence);
  for (const wire::Gid& address : {network.source, network.destination}) {
    for (const u64 half : std::bit_cast<std::array<u64, 2>>(address))
      hash = Random::mix(hash ^ half);
  }
  return hash;
}

void decode_tcp(const wire::NetworkLayer& network, DecodedFrame& frame) {
  using enum wire::TcpType;
  const auto segment = wire::parse_tcp(network.payload);
  if (!segment) return mark_undecoded(frame, "TCP");
  const wire::TcpType type = segment->type();
  name_type(frame, PlainFrame::kTcp);
  name_type(frame, type);
  if (type != kTcpData && !segment->payload.empty()) name_type(frame, kTcpData);
  frame.text += wire::describe_tcp(*segment);
  frame.is_reply = type == kTcpSynAck || type == kTcpAck || type == kTcpRst;
  add_smc(wire::smc::summarize_clc(segment->payload), frame);
  if (segment->length() != 0) frame.transaction = identity_of(network, segment->header);
  const bool is_intact = wire::transport_checksum_ok(network);
  if (frame.context.streams != nullptr && is_intact && !frame.context.is_cut) {
    frame.context.streams->decode(network, *segment, frame);
  } else {
    decode_iwarp(*segment, frame);
  }
  check(frame, is_intact, "tcp checksum");
}

void decode_udp(const wire::LinkLayer& link, const wire::NetworkLayer& network,
                DecodedFrame& frame) {
  const auto udp = decode<wire::UdpHeader>(network.payload);
  if (!udp || udp->length != network.payload.size()) mark_undecoded(frame, "UDP");
  if (!udp) return;
  if (wire::is_roce(link, network)) {
    decode_roce(network, frame);
  } else {
    name_type(frame, PlainFrame::kUdp);
    frame.text += fmt::format(" source_port={} destination_port={} bytes={}", udp->source_port,
                              udp->destination_port, network.payload.size());
  }
  if (udp->checksum != 0) check(frame, wire::transport_checksum_ok(network), "udp checksum");
}

void decode_network(const wire::LinkLayer& link, const wire::NetworkLayer& network,
                    DecodedFrame& frame) {
  if (wire::is_tcp(network)) {
    decode_tcp(network, frame);
  } else if (network.protocol == wire::kProtocolUdp && !network.is_fragment) {
    decode_udp(link, network, frame);
  } else if (wire::is_roce(link, network)) {
    decode_roce(network, frame);
  } else {
    name_type(frame, PlainFrame::kIp);
    frame.text += fmt::format(" protocol={} bytes={}", network.protocol, network.payload.size());
  }
  check(frame, network.checksum_ok, "ip checksum");
}

}  // namespace

DecodedFrame decode_frame(ByteView bytes, DecodeContext context) {
  DecodedFrame frame{.context = context};
  const auto link = wire::parse_link_layer(bytes);
  if (!link) {
    mark_undecoded(frame, "Ethernet");
    return frame;
  }
  const auto network = wire::parse_network_layer(*link);
  frame.text = network ? fmt::format("{} > {}", wire::to_string(network->source),
                                     wire::to_string(network->destination))
                       : fmt::format("{} > {}", wire::to_string(link->header.source),
                                     wire::to_string(link->header.destination));
  if (link->vlan) frame.text += fmt::format(" vlan={}", link->vlan->id);

  if (wire::is_neighbour_message(*link)) {
    decode_neighbour(*link, frame);
  } else if (network) {
    decode_network(*link, *network, frame);
  } else if (wire::has_network_layer(link->header.type)) {
    mark_undecoded(frame, "IP");
  } else if (link->header.type == wire::EtherType::kMacControl) {
    decode_mac_control(bytes, frame);
  } else {
    frame.text += fmt::format(" ethertype={:#06x}", static_cast<u16>(link->header.type));
  }
  return frame;
}

std::vector<std::string> frame_types() {
  std::vector<std::string> types = message_types();
  append_names<wire::NeighbourType>(types);
  append_names<wire::Operation>(types);
  append_names<wire::Service>(types);
  append_names<wire::TcpType>(types);
  append_names<PlainFrame>(types);
  append_names<SelectiveFrame>(types);
  std::ranges::move(iwarp_types(), std::back_inserter(types));
  return types;
}

std::vector<std::string> message_types() {
  std::vector<std::string> types = wire::rpc::message_types();
  append_names<wire::CmType>(types);
  std::ranges::move(wire::smc::message_types(), std::back_inserter(types));
  return types;
}

}  // namespace qedsim::sim
