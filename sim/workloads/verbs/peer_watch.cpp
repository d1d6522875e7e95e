#include "sim/workloads/verbs/peer_watch.h"

namespace qedsim::sim {

PeerWatch::PeerWatch(const VerbsSpec& spec, Adapter& adapter, const Connector& connector,
                     Listener& listener)
    : spec_(spec), adapter_(adapter), connector_(connector), listener_(listener) {
  adapter.tap(*this);
}

void PeerWatch::add(u32 qp_number, RemoteBuffers buffer) {
  positions_[qp_number] = static_cast<u32>(checks_.size());
  checks_.emplace_back(spec_, buffer);
}

void PeerWatch::note(const wire::Frame& frame, bool is_ours) {
  if (is_stopped_) return;
  const auto link = wire::parse_link_layer(frame.bytes());
  if (!link || !wire::has_network_layer(link->header.type)) return;
  const auto network = wire::parse_network_layer(*link);
  if (!network || !network->checksum_ok || !wire::is_roce(*link, *network)) return;

  const verbs::PortAddress& peer = spec_.peer_host().address;
  const bool is_between_us =
      is_ours ? network->destination == peer.gid
              : link->header.destination == adapter_.address.mac &&
                    (network->source == peer.gid || link->header.source == peer.mac);
  const auto packet = is_between_us ? wire::parse_roce(*network) : std::nullopt;
  if (!packet || !packet->icrc_ok || packet->headers.bth.service != wire::Service::kRc) return;

  const Time due = adapter_.nic.local_time() + Time{1};
  if (packets_.empty()) ring_at(due);
  packets_.push({due, is_ours, network->source, network->destination,
                 link->vlan ? link->vlan->id : u16{0}, packet->headers,
                 static_cast<u32>(packet->payload.size())});
}

Time PeerWatch::ring(Time now) {
  for (; !packets_.empty() && packets_.front().due <= now; packets_.drop_front()) {
    if (is_stopped_ || adapter_.device->cpu().halted()) continue;
    const Packet& packet = packets_.front();
    packet.is_ours ? on_our_packet(packet) : on_peer_packet(packet);
  }
  return packets_.empty() ? kForever : packets_.front().due;
}

void PeerWatch::on_our_packet(const Packet& packet) {
  const wire::OperationTraits traits = packet.headers.traits();
  const std::optional<u32> position = connector_.position_of(packet.headers.bth.destination_qp);
  if (!position || !traits.is_response() || !spec_.peer_requests()) return;
  last_packet_ = packet.due;
  if (!traits.last) return;

  const wire::Aeth& aeth = packet.headers.aeth;
  if (aeth.kind == wire::AckKind::kAck) {
    for (u32 left = checks_[*position].on_answer({packet.headers.bth.psn}); left != 0; --left) {
      listener_.on_answered(*position);
    }
  } else if (aeth.kind == wire::AckKind::kNak &&
             wire::NakCode{aeth.code} != wire::NakCode::kSequence) {
    listener_.on_breach(*position,
                        {"request_refused",
                         fmt::format("our responder has refused PSN {} with the NAK {}",
                                     packet.headers.bth.psn, name_of(wire::NakCode{aeth.code}))});
  }
}

void PeerWatch::on_peer_packet(const Packet& packet) {
  const wire::Bth& bth = packet.headers.bth;
  const auto found = positions_.find(bth.destination_qp);
  const bool is_known = adapter_.device->knows_qp(bth.destination_qp);
  const bool may_be_for_us = found != positions_.end() || !is_known || checks_.empty();
  if (may_be_for_us && !is_ready_ && !spec_.uses_cm() && spec_.peer_requests()) {
    warn_once("the peer has sent a request before our QP was ready, and must send it again");
  }
  if (found == positions_.end()) {
    // The QP may be one that another workload is yet to create.
    if (is_known || !is_ready_) return;
    return report(0, packet,
                  {"wrong_qp", fmt::format("destination QP {:#x}, and ours is {:#x}",
                                           bth.destination_qp, positions_.begin()->first)});
  }

  last_packet_ = packet.due;
  if (auto cause = check_path(packet)) {
    return report(found->second, packet, {"wrong_path", *std::move(cause)});
  }
  if (!packet.headers.traits().is_response()) on_request(found->second, packet);
}

/// The NIC drops such a packet in silence.
std::optional<std::string> PeerWatch::check_path(const Packet& packet) const {
  const verbs::PortAddress& ours = adapter_.address;
  const wire::Gid& peer = spec_.peer_host().address.gid;
  if (packet.source != peer) {
    return fmt::format("source address {}, and the peer's is {}", wire::to_string(packet.source),
                       wire::to_string(peer));
  }
  if (packet.destination != ours.gid) {
    return fmt::format("destination address {}, and ours is {}",
                       wire::to_string(packet.destination), wire::to_string(ours.gid));
  }
  if (packet.vlan != ours.vlan)
    return fmt::format("VLAN {}, and ours is {}", packet.vlan, ours.vlan);
  // The top bit is membership, which our end has.
  const u16 key = packet.headers.bth.partition_key;
  if ((key | 0x8000) == wire::kDefaultPartitionKey) return std::nullopt;
  return fmt::format("P_Key {:#x}, and ours is {:#x}", key, wire::kDefaultPartitionKey);
}

void PeerWatch::on_request(u32 position, const Packet& packet) {
  RequestCheck& check = checks_[position];
  const bool had_begun = check.has_begun();
  const transport::Request request{packet.headers, packet.payload_bytes};
  if (auto breach = check.on_request(request, connector_.mtu_of(position))) {
    return report(position, packet, *std::move(breach));
  }
  if (had_begun) return;
  if (check.has_begun()) return listener_.on_first_request(position);
  warn_once(fmt::format("the first request that arrives has PSN {}, and we expect {}",
                        request.psn().value, spec_.peer_psn()));
}

void PeerWatch::warn_once(const std::string& text) {
  if (!std::exchange(has_warned_, true))
    adapter_.host.log(LogLevel::kWarning, "{}: {}", *spec_.name, text);
}

void PeerWatch::report(u32 position, const Packet& packet, Breach breach) {
  breach.cause += fmt::format("; {} has sent {}", spec_.peer_host().name,
                              wire::describe_transport(packet.headers, packet.payload_bytes));
  listener_.on_breach(position, breach);
}

}  // namespace qedsim::sim
