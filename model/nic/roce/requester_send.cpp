// A request's way from its doorbell to the wire.
#include "hal/hsi/request_traits.h"
#include "model/nic/roce/requester.h"

namespace qedsim::nic {
namespace {

hsi::RequesterStatus fault_in(const hsi::SendRequest& request, const hsi::CreateQpData& config) {
  const hsi::WqeControl& control = request.head.control;
  const bool is_read = control.type == hsi::RequestType::kRead;
  const bool is_impossible =
      (hsi::traits_of(control.type).draws_response() && config.attributes.max_reads == 0) ||
      (control.read_invalidate && (!is_read || request.sges.count == 0)) ||
      request.sges.count > config.max_sges;
  if (is_impossible) return hsi::RequesterStatus::kLocalQpOperationError;
  return request.head.length > hsi::kMaxMessageBytes ? hsi::RequesterStatus::kLocalLengthError
                                                     : hsi::RequesterStatus::kOk;
}

/// For the packet that starts `offset` bytes into the request.
wire::TransportHeaders headers_for(const hsi::SendRequest& request,
                                   const transport::PacketPlan& plan, u32 offset) {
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
      .invalidate = {word}};
}

}  // namespace

bool Requester::wants_turn() {
  const auto& qp = context<Context>();
  const hsi::QpAttributes& attributes = qp.half.config.attributes;
  if (qp.half.state != HalfContext::State::kReady || qp.rc.cursor() == qp.rc.posted() ||
      qp.rnr_wait || qp.fetching || qp.fault != hsi::RequesterStatus::kOk ||
      qp.doom != hsi::RequesterStatus::kOk) {
    return false;
  }
  if (qp.rc.cursor_is_new() && attributes.phase >= hsi::QpPhase::kDraining) return false;
  if (!qp.has_request) return true;

  // Taking a key away is always fenced, since an earlier request may have to be sent again with it.
  const hsi::WqeControl& control = qp.request.head.control;
  const bool waits_for_all = control.invalidate_fence ||
                             control.type == hsi::RequestType::kLocalInvalidate ||
                             control.type == hsi::RequestType::kBind;
  if (waits_for_all && qp.rc.cursor_is_new() && !qp.rc.is_drained()) return false;
  return qp.rc.may_send(shape_of(qp), control.read_fence, attributes.max_reads);
}

bool Requester::on(Context& qp, const QueueDoorbell& doorbell) {
  if (!accepts(doorbell)) return true;
  if (!qp.rc.post(doorbell.posted)) {
    log(LogLevel::kWarning, object(), "doorbell for {} WQEs ignored: {} are posted and {} complete",
        doorbell.posted, qp.rc.posted(), qp.rc.completed());
    return true;
  }
  log(LogLevel::kDebug, object(), "doorbell: {} WQEs posted", doorbell.posted);
  reached(platform::Milestone::kRung, doorbell.posted);
  if (qp.half.state == HalfContext::State::kError) {
    flush(qp);
  } else if (doorbell.pushed && static_cast<u16>(doorbell.posted - qp.rc.completed()) == 1 &&
             qp.rc.is_drained() && !qp.has_request && !qp.fetching && !loops_back()) {
    ++pushed_wqes_;
    take_request(qp, doorbell.pushed.bytes());
  }
  return true;
}

bool Requester::on(Context& qp, const Turn& turn) {
  if (!wants_turn()) return true;
  if (qp.has_request && !serve_request(qp, turn)) return false;
  if (!qp.has_request && qp.rc.cursor() != qp.rc.posted()) fetch_request(qp);
  return true;
}

/// Returns false to be called again.
bool Requester::serve_request(Context& qp, const Turn& turn) {
  const hsi::SendRequest& request = qp.request;
  if (hsi::is_key_operation(request.type())) return operate_on_key(qp);

  const KeyAccess access =
      hsi::carries_payload(request.type()) ? KeyAccess::kLocalRead : KeyAccess::kLocalWrite;
  const KeyChecker::State state = keys.check(request.sges, access, key_user());
  if (state == KeyChecker::State::kPending) return false;
  // The only DIF flag that changes the bytes is the lowest, which asks for blocks of 4096.
  const bool lacks_dif =
      request.head.control.dif_on_host &&
      (!keys.has_dif() || request.head.control.is_inline ||
       (hsi::traits_of(request.type()).has_reth() && (request.remote.dif_flags & 1) != 0));
  if (state == KeyChecker::State::kFailed) {
    qp.fault = hsi::RequesterStatus::kLocalProtectionError;
  } else if (lacks_dif) {
    qp.fault = hsi::RequesterStatus::kLocalQpOperationError;
  } else if (send_packet(qp, turn)) {
    wake_next();
    return false;
  }
  return true;
}

/// The scheduler has kept a place in the port for one fetch or one drain per turn.
void Requester::fetch_request(Context& qp) {
  wqe_requests.push(
      {icid(), qp.half.ring(), qp.rc.cursor_position(), qp.rc.cursor(), qp.rc.posted(), false});
  qp.fetching = report().started_fetch = true;
}

bool Requester::on(Context& qp, const FetchedWqe& wqe) {
  qp.fetching = false;
  report().ended_fetch = true;
  if (qp.half.state == HalfContext::State::kReady && wqe.stamp == qp.half.stamp &&
      wqe.index == qp.rc.cursor()) {
    take_request(qp, wqe.bytes ? wqe.bytes.bytes() : ByteView());
  }
  return true;
}

void Requester::take_request(Context& qp, ByteView wqe) {
  qp.fault = hsi::RequesterStatus::kLocalQpOperationError;
  if (const auto request = hsi::decode_send(wqe)) {
    qp.request = *request;
    qp.fault = fault_in(*request, qp.half.config);
  } else if (const auto operation = hsi::decode_key_operation(wqe)) {
    qp.key_operation = *operation;
    qp.request.head = {.control = operation->control};
    qp.fault = hsi::RequesterStatus::kOk;
  }
  if (qp.fault != hsi::RequesterStatus::kOk) return;
  qp.has_request = true;
  if (!qp.rc.is_unchanged(flight().requests, shape_of(qp)))
    qp.fault = hsi::RequesterStatus::kLocalQpOperationError;
  if (may_log(LogLevel::kDebug)) {
    log(LogLevel::kDebug, object(), "WQE {}: {} of {} bytes", qp.rc.cursor(),
        name_of(qp.request.type()), qp.request.head.length);
  }
  if (qp.rc.cursor_is_new())
    reached(platform::Milestone::kFetched, static_cast<u16>(qp.rc.cursor() + 1));
}

bool Requester::operate_on_key(Context& qp) {
  if (qp.rc.cursor_is_new()) {
    const KeyChecker::State state = keys.change(qp.key_operation, key_user());
    if (state == KeyChecker::State::kPending) return false;
    if (state == KeyChecker::State::kFailed) {
      qp.fault = hsi::RequesterStatus::kMemoryManagementError;
      return true;
    }
    // The host may use the memory for something else as soon as it sees the completion.
    if (qp.request.type() != hsi::RequestType::kFastRegister) {
      drain_requests.push({icid()});
      qp.awaits_drain = qp.fetching = report().started_fetch = true;
      return true;
    }
  }
  pass_key_operation(qp);
  return true;
}

bool Requester::on(Context& qp, const Drained& /*drained*/) {
  qp.fetching = false;
  report().ended_fetch = true;
  if (std::exchange(qp.awaits_drain, false) && qp.half.state == HalfContext::State::kReady)
    pass_key_operation(qp);
  return true;
}

void Requester::pass_key_operation(Context& qp) {
  qp.has_request = false;
  react(qp, qp.rc.pass_local(flight().requests, shape_of(qp)));
}

/// Returns whether the turn goes on.
bool Requester::send_packet(Context& qp, const Turn& turn) {
  const hsi::SendRequest& request = qp.request;
  const transport::RequestShape shape = shape_of(qp);
  const bool has_payload = hsi::carries_payload(request.type());
  WorkPtr packet = new_work();
  packet->request = qp.rc.cursor();
  if (shape.draws_response() && qp.rc.cursor_is_new()) {
    targets_[icid()].push_back({has_payload ? hsi::SgeList{} : request.sges, qp.rc.next_new_psn(),
                                qp.rc.cursor(),
                                hsi::traits_of(request.type()).message == wire::Message::kAtomic,
                                request.head.control.read_invalidate});
  }

  const transport::PacketPlan plan = qp.rc.send(flight().requests, shape, *params_.ack_interval);
  const u32 offset = plan.index * qp.half.config.mtu;
  const u32 payload_bytes =
      has_payload ? std::min<u32>(request.head.length - offset, qp.half.config.mtu) : 0;
  build_packet(*packet, headers_for(request, plan, offset), payload_bytes);
  if (request.head.control.is_inline) {
    std::copy_n(request.inline_data.begin(), payload_bytes,
                packet->outgoing.bytes().begin() + packet->payload_offset);
  } else {
    keys.slice(offset, payload_bytes, packet->segments);
  }
  if (plan.ack_request && packet->loops_back) {
    flight().wait.on_departure(plan.end, now(), now());
  } else if (plan.ack_request) {
    packet->departure = {icid(), plan.end, now()};
  }

  const bool has_room = charge_turn(*packet, payload_bytes, turn);
  work.push(std::move(packet));
  ++(has_payload ? data_packets_ : read_requests_);
  if (plan.is_resend) ++retransmits_;
  psn_ = plan.psn.value;
  qp.has_request = !plan.last;
  return has_room && !plan.last &&
         qp.rc.may_send(shape, false, qp.half.config.attributes.max_reads);
}

transport::RequestShape Requester::shape_of(const Context& qp) {
  using transport::RequestKind;
  const hsi::WqeHead& head = qp.request.head;
  const wire::OperationTraits traits = hsi::traits_of(head.control.type);
  transport::RequestShape shape{
      .packets = transport::packets_for(head.length, qp.half.config.mtu) & transport::Psn::kMask,
      .elements = head.control.elements & 0x1fU,
      .kind = traits.needs_receive() ? RequestKind::kNeedsReceive : RequestKind::kAcknowledged,
      .signalled = head.control.signalled || qp.half.config.signal_all};
  if (traits.draws_response()) shape.kind = RequestKind::kDrawsResponse;
  if (traits.message == wire::Message::kFlush) shape.packets = 1;
  if (hsi::is_key_operation(head.control.type)) {
    shape.kind = RequestKind::kLocal;
    shape.packets = 0;
  }
  return shape;
}

}  // namespace qedsim::nic
