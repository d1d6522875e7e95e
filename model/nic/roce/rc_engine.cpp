#include "model/nic/roce/rc_engine.h"

#include "hal/wire/net/traffic.h"

namespace qedsim::nic {

RcEngine::Half RcEngine::Half::created_by(const platform::control::Half& order,
                                          ContextHeader header) {
  header.exists = true;
  header.statistics_queue = order.data.statistics_queue;
  return {header, false, order.generation, order.data};
}

RcEngine::RcEngine(const sc_core::sc_module_name& name, ClockDomain& domain, ContextMemory& memory)
    : QpEngine(name, domain, memory, Contexts::kPerHalf) {}

void RcEngine::list_waits(std::vector<Wait>& waits) const {
  for (u32 qp = 0; qp < trails_.size(); ++qp) {
    if (!trails_[qp].is_worth_reporting()) continue;
    waits.push_back({trails_[qp].describe(clock()), {}, ObjectId{ObjectKind::kQp, qp}});
  }
}

void RcEngine::open_context() {
  half_ = &context<Half>();
  turn_report().generation = half_->generation;
  turn_report().probe_sequence = half_->probe_sequence;
  if (object().index >= trails_.size()) trails_.resize(object().index + 1);
}

void RcEngine::close_context() {
  if (half_->header.exists) {
    trail().status = status();
    if (half_->in_error) trail().status.state = QpTrail::State::kError;
  } else {
    trail() = {};
  }
}

transport::Priorities RcEngine::priority() const {
  if (peer_is_this_port()) return 0;
  return transport::bit_of(wire::priority_of(attributes().path.traffic_class));
}

bool RcEngine::accepts(const Arrival& packet) {
  trail().seen = {packet.headers, now()};
  if (!is_ready()) {
    ++rc_counters_.dropped_qp_state;
    ++totals().silent_drops;
    return false;
  }
  // The top bit of a P_Key is membership, which one side must have (IBTA vol. 1, 10.9.3).
  constexpr u16 kFullMember = 0x8000;
  const u16 ours = attributes().partition_key;
  const u16 theirs = packet.headers.bth.partition_key;
  const bool same_partition =
      (ours | kFullMember) == (theirs | kFullMember) && ((ours | theirs) & kFullMember) != 0;
  const wire::Path& path = attributes().path;
  if (!same_partition || packet.source != path.destination || packet.destination != path.source ||
      packet.vlan != path.vlan || packet.headers.bth.service != half_->config.service()) {
    ++rc_counters_.dropped_stranger;
    ++totals().silent_drops;
    if (!same_partition) ++totals().bad_partition_keys;
    return false;
  }
  ++traffic().received_packets;
  traffic().received_bytes += packet.payload_bytes;
  const wire::Bth& bth = packet.headers.bth;
  if (bth.has(wire::own_header::kProbe) && uses_feedback()) {
    marks.push({hsi::qp_index_of(icid()), ours, half_->config.remote_qp, path,
                CongestionMark::Echo{packet.met_congestion, packet.headers.probe,
                                     packet.headers.telemetry, Buffer::copy_of(packet.slots())}});
  } else if (packet.met_congestion && bth.operation != wire::Operation::kAcknowledge) {
    // ACKs are not paced, so a CNP for one would only slow the peer's other traffic.
    marks.push({hsi::qp_index_of(icid()), ours, half_->config.remote_qp, path});
  }
  return true;
}

PacketPtr RcEngine::build_packet(wire::TransportHeaders& headers, u32 payload_bytes) {
  headers.bth.service = half_->config.service();
  headers.bth.destination_qp = half_->config.remote_qp;
  headers.bth.partition_key = attributes().partition_key;
  headers.bth.migrated = true;  // There is no alternate path to migrate to.
  if (uses_feedback() && headers.bth.operation != wire::Operation::kAcknowledge) {
    add_probe(headers, payload_bytes);
  }
  if (may_log(LogLevel::kTrace)) {
    log(LogLevel::kTrace, object(), "sends {}", wire::describe_transport(headers, payload_bytes));
  }
  wire::UnsealedFrame built = wire::build_roce(attributes().path, headers, payload_bytes);
  auto packet = std::make_unique_for_overwrite<Packet>();
  packet->bytes = std::move(built.frame);
  packet->payload_offset = built.payload_offset;
  if (peer_is_this_port()) packet->destination = Packet::ToLoopback{};
  ++traffic().sent_packets;
  traffic().sent_bytes += payload_bytes;
  trail().sent = {headers, now()};
  return packet;
}

void RcEngine::add_probe(wire::TransportHeaders& headers, u32 payload_bytes) {
  headers.bth.own_headers |= wire::own_header::kProbe;
  if (*probe_slots_ != 0) headers.bth.own_headers |= wire::own_header::kTelemetry;
  headers.telemetry.slots = *probe_slots_;
  const u32 bytes =
      wire::bytes_on_wire(wire::roce_frame_bytes(attributes().path, headers, payload_bytes));
  half_->probe_sequence = (half_->probe_sequence + bytes) & wire::Probe::kSequenceMask;
  turn_report().probe_sequence = half_->probe_sequence;
  headers.probe = {static_cast<u32>(local_time() / 1ns), !hsi::is_requester(icid()),
                   half_->probe_sequence};
}

PacketPtr RcEngine::charged_to_turn(PacketPtr packet, u32 payload_bytes) {
  packet->window_bytes = charge_turn(payload_bytes, wire::bytes_on_wire(packet->bytes.size()));
  return packet;
}

void RcEngine::announce(hsi::AsyncEvent event) {
  incidents.push({platform::Incident::Kind::kQpNotice, icid(), half_->generation, event});
}

void RcEngine::enter_error_state(hsi::AsyncEvent event) {
  half_->in_error = true;
  ++rc_counters_.errors;
  incidents.push({platform::Incident::Kind::kHalfFailed, icid(), half_->generation, event});
}

void RcEngine::show_trail(Fields& field, std::string_view state_name, u16 shown_icid) const {
  const u16 qp = hsi::qp_index_of(shown_icid);
  const QpTrail::Status status = qp < trails_.size() ? trails_[qp].status : QpTrail::Status{};
  field(state_name, status.state);
  field("next_psn", 24, status.next_psn);
  field("wqes", status.wqes_outstanding);
}

}  // namespace qedsim::nic
