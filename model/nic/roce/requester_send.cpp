// How a request of the send queue becomes RoCE packets.
#include "hal/hsi/request_traits.h"
#include "model/nic/roce/requester.h"

namespace qedsim::nic {

wire::TransportHeaders Requester::headers_for(const transport::PacketPlan& plan) const {
  const hsi::SendRequest& request = sq.request();
  const u32 offset = plan.index * mtu();
  wire::OperationTraits traits = hsi::traits_of(request.type());
  const bool solicited = plan.last && traits.needs_receive() && request.head.control.solicited;
  traits.first = traits.draws_response() || plan.index == 0;
  traits.last = plan.last;
  const u32 word = request.head.immediate;
  return {
      .bth = {.operation = request.type() == hsi::RequestType::kFetchAdd
                               ? wire::Operation::kFetchAdd
                               : wire::operation_for(traits),
              .solicited = solicited,
              .ack_request = plan.ack_request,
              .psn = plan.psn.value},
      .flush = decode_whole<wire::Feth>(encode(wire::ImmDt{word})),
      .reth = {request.remote.address + offset, request.remote.key, request.head.length - offset},
      .atomic = {request.remote.address, request.remote.key, request.atomic.swap_or_add,
                 request.type() == hsi::RequestType::kCompareSwap ? request.atomic.compare : 0},
      .immediate = {word},
      .invalidate = {word},
      .xrc = {request.head.xrc_srq}};
}

bool Requester::wants_turn() {
  if (!is_ready() || qp_->in_rnr_delay || qp_->payload_failure != hsi::RequesterStatus::kOk)
    return false;
  if (sq.state().cursor_is_new() && attributes().phase >= hsi::QpPhase::kDraining) return false;
  if (sq.needs_fetch()) return true;
  const u32 max_reads = is_selective() ? selective_max_reads() : attributes().max_reads;
  return sq.may_serve(qp_->rc->reads(), max_reads) && qp_->rc.may_send(sq.state(), qp_->shape);
}

bool Requester::accept_request() {
  transport::RequestShape& shape = qp_->shape = sq.shape();
  if (sq.request().type() == hsi::RequestType::kFlush) {
    shape.packets = 1;
  } else if (shape.kind != transport::RequestKind::kLocal) {
    shape.packets = transport::packets_for(sq.request().head.length, mtu()) & transport::Psn::kMask;
  }
  if (shape.draws_response() && attributes().max_reads == 0) {
    log(LogLevel::kWarning, object(), "cannot send a READ or an atomic, since max_rd_atomic is 0");
    return false;
  }
  return sq.state().is_unchanged(shape);
}

Progress Requester::send_request(const Turn& turn) {
  const transport::RequestShape whole = qp_->shape;
  if (whole.draws_response() && sq.state().cursor_is_new()) {
    const bool is_atomic = hsi::traits_of(sq.request().type()).message == wire::Message::kAtomic;
    on_chip().reads.push({sq.sink(), qp_->rc->next_new_psn(), is_atomic});
  }
  if (is_selective()) return send_selectively(turn);

  transport::GoBackNRequester& rc = qp_->rc.go_back_n();
  const u16 number = sq.state().cursor();
  const transport::PacketPlan plan = rc.send(sq.state(), whole, *params_.ack_interval);
  wire::TransportHeaders headers = headers_for(plan);
  send_packet(headers, plan, number);
  if (plan.last) sq.forget_request();
  const bool goes_on = !plan.last && has_room(turn, mtu()) && rc.may_send(sq.state(), whole);
  return goes_on ? continue_next_cycle() : Progress::kDone;
}

void Requester::send_packet(wire::TransportHeaders& headers, const transport::PacketPlan& plan,
                            u16 number) {
  const hsi::SendRequest& request = sq.request();
  const u32 offset = plan.index * mtu();
  const bool has_payload = hsi::carries_payload(request.type());
  const u32 payload_bytes = has_payload ? std::min(request.head.length - offset, mtu()) : 0;
  PacketPtr packet = build_packet(headers, payload_bytes);
  if (request.head.control.is_inline) {
    std::copy_n(request.inline_data.begin(), payload_bytes,
                packet->bytes.bytes().begin() + packet->payload_offset);
  } else {
    keys.slice(offset, payload_bytes, packet->segments);
  }
  if (plan.is_resend && has_payload && packet->segments.count != 0) {
    packet->is_unread_resend = true;
    unread_resends_.push({icid(), plan.psn + (qp_->shape.packets - 1 - plan.index)});
  }
  if (plan.ack_request && loops_back()) {
    on_chip().wait.on_departure(plan.end, now(), now());
  } else if (plan.ack_request) {
    packet->destination = Packet::ToPort{Departure{icid(), plan.end, now()}};
  }
  sq.send(number, charged_to_turn(std::move(packet), payload_bytes));

  ++(has_payload ? counters_.data_packets : counters_.read_requests);
  if (plan.is_resend) ++counters_.retransmits;
  psn_ = plan.psn.value;
}

}  // namespace qedsim::nic
