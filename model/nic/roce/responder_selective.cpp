// The responder of selective repeat. An early packet's payload is placed at once, where that is
// safe. Whatever else it asks for waits until its turn, and then takes the usual way through the
// states. So does a packet that looks wrong, and errors are thus reported in order.
#include "model/nic/roce/responder.h"

namespace qedsim::nic {

void Responder::equip_for_selective_repeat(const SelectiveParams& params) {
  early_.set_capacity(*params.reorder_buffer);
  rq.allow_look_ahead(*params.wqes);
}

Progress Responder::take_selectively(const Arrival& packet) {
  using enum transport::SelectiveResponder::Timing;
  if (!timing_) {
    if (!admits(packet)) return Progress::kDone;
    timing_ = qp_->selective.on_arrival({packet.headers, packet.payload_bytes});
  }
  Progress progress = Progress::kDone;
  switch (*timing_) {
    case kInTurn: progress = take_in_turn(packet); break;
    case kEarly: progress = take_early(packet); break;
    case kRepair: progress = pass_through_states(packet); break;
    case kDuplicate: ++counters_.duplicates; break;
    case kOutOfWindow: ++totals().silent_drops;
  }
  if (progress == Progress::kBlocked) return progress;
  timing_.reset();
  catch_up();
  return progress;
}

Progress Responder::take_in_turn(const Arrival& packet) {
  const Request request{packet.headers, packet.payload_bytes};
  if (waits_in_ == State::kNone && packet.headers.has_placement() && request.claims_receive() &&
      !rq.is_shared() && !rq.has_claim() && packet.headers.placement.receive != rq.completed()) {
    // Early packets would land in the wrong buffers. This happens if only one end has been reset.
    log(LogLevel::kWarning, object(), "the peer counts {} earlier receives, but there were {}",
        packet.headers.placement.receive, rq.completed());
    refuse(State::kErrUnsupportedOpcode, request.psn());
    return Progress::kDone;
  }
  if (pass_through_states(packet) == Progress::kBlocked) return Progress::kBlocked;
  qp_->selective.on_turn(qp_->rc.expected());
  return Progress::kDone;
}

Progress Responder::take_early(const Arrival& packet) {
  const Request request{packet.headers, packet.payload_bytes};
  const std::optional<u32> placeable = bytes_to_place_early(request);
  if (!placeable) return Progress::kBlocked;

  const u32 bytes = *placeable;
  const bool must_wait = bytes == 0 || transport::SelectiveResponder::needs_turn(request);
  if (must_wait && !early_.has_room(packet, bytes)) {
    ++counters_.dropped_reorder_buffer;
    return Progress::kDone;
  }
  if (bytes != 0) {
    rq.place(static_cast<u16>(request.psn().value), u64{packet.headers.placement.index} * mtu(),
             packet.frame, packet.frame.bytes().subspan(packet.payload_offset, bytes));
    ++counters_.placed_early;
  }
  if (must_wait) early_.add(packet, bytes);
  qp_->selective.on_kept(request, mtu());
  ++counters_.early_packets;
  counters_.peak_reorder_bytes +=
      early_.used() - std::min(early_.used(), *counters_.peak_reorder_bytes);
  return Progress::kDone;
}

/// Leaves the buffers in `keys`. Empty while it waits for a WQE or a key.
std::optional<u32> Responder::bytes_to_place_early(const Request& request) {
  const wire::TransportHeaders& headers = request.headers;
  const u32 bytes = qp_->selective.placeable_bytes(request, mtu());
  // Only an XRC SRQ that has been adopted is known to be of the right domain.
  if (bytes == 0 || (qp_->half.config.is_xrc && rq.srq() != headers.xrc.srq)) return 0;

  const u64 end = u64{headers.placement.index} * mtu() + request.payload_bytes;
  KeyChecker::State outcome = KeyChecker::State::kFailed;
  if (const auto range = request.range()) {
    if (attributes().allow_write && end <= range->length)
      outcome = keys.check(hsi::SgeList::of(*range), KeyAccess::kRemoteWrite, rq.key_user());
  } else {
    if (!rq.look_ahead(headers.placement.receive)) return std::nullopt;
    // An SRQ's WQEs go to whichever message comes first, so only the open message has one.
    const bool is_open =
        request.psn() - headers.placement.index == qp_->rc.expected() - qp_->rc.received() / mtu();
    const ReceiveQueue::Claim* claim =
        is_open && rq.has_claim() ? &rq.claimed() : rq.looked_ahead(headers.placement.receive);
    if (claim != nullptr && end <= claim->sges.total_length()) outcome = rq.check_keys(*claim);
  }
  if (outcome == KeyChecker::State::kPending) return std::nullopt;
  return outcome == KeyChecker::State::kPassed ? bytes : 0;
}

/// Each early packet has its turn in an event of its own, so that new packets are taken meanwhile.
Progress Responder::on(const CatchUp& /*event*/) {
  if (!is_selective()) return Progress::kDone;
  const transport::Psn psn = qp_->selective.in_turn();
  const ReorderBuffer::Entry* next = early_.first_from(icid(), psn);
  if (next != nullptr && next->psn() == psn && is_ready()) {
    placed_bytes_ = next->placed_bytes;
    const Progress progress = take_in_turn(next->packet);
    placed_bytes_ = 0;
    if (progress == Progress::kBlocked) return progress;
    early_.drop_first(icid());
  }
  qp_->is_catching_up = false;
  catch_up();
  return Progress::kDone;
}

/// Passes the packets that have been placed whole, and sees to what follows them.
void Responder::catch_up() {
  Context& qp = *qp_;
  if (!is_ready()) return early_.drop_all(icid());
  u32 placed = qp.selective.arrived().next_clear(0);
  if (placed != 0) {
    if (const auto* waiting = early_.first_from(icid(), qp.rc.expected()))
      placed = std::min(placed, waiting->psn() - qp.rc.expected());
    qp.rc.pass_placed(placed, mtu());
    qp.selective.on_passed(qp.rc.expected());
    counters_.packets += placed;
  }
  if (qp.selective.arrived().test(0) && !std::exchange(qp.is_catching_up, true))
    to_self_.push({icid()});

  if (!qp.selective.is_ack_due(local_time())) return;
  qp.selective.on_ack(local_time());
  const bool owes_nak = qp.deferred && qp.deferred->aeth.kind != wire::AckKind::kAck &&
                        qp.deferred->psn == qp.rc.expected();
  if (!owes_nak) answer(qp.rc.ack());
}

/// An ACK that has had to wait tells what the responder knows now.
PacketPtr Responder::build_selective_answer(wire::TransportHeaders& headers) {
  transport::SelectiveResponder& selective = qp_->selective;
  const bool is_ack = headers.aeth.kind == wire::AckKind::kAck;
  headers.bth.mark_selective(selective.round(), selective.take_needless_repair());
  if (!is_ack) return build_packet(headers, 0);

  const transport::Answer ack = qp_->rc.ack();
  headers.bth.psn = ack.psn.value;
  headers.aeth.msn = ack.aeth.msn;
  PacketPtr packet = build_packet(headers, selective.arrived().encoded_bytes());
  selective.arrived().encode_into(packet->bytes.bytes().subspan(packet->payload_offset));
  return packet;
}

}  // namespace qedsim::nic
