#include "model/nic/roce/responder.h"

#include "model/transport/credits.h"

namespace qedsim::nic {

using hsi::ResponderStatus;

Responder::Responder(const sc_core::sc_module_name& name, ClockDomain& domain,
                     ContextMemory& contexts)
    : QpEngine(name, domain, contexts), visits_(enum_names<State>().size()) {
  for (u8 state = 1; is_named(State{state}); ++state) {
    visits_[state].emplace(&states_, name_of(State{state}), "Visits to this state");
  }
}

void Responder::step(Cycle now) {
  if (!acks_sent.empty()) {
    acks_sent.pop();
    --unscheduled_acks_;
  }
  QpEngine::step(now);
}

std::optional<QpEngine::Event> Responder::take_own_event() {
  if (drain_requests.empty()) return std::nullopt;
  return drain_requests.pop();
}

bool Responder::handle(Event& event) {
  auto& qp = context<Context>();
  if (auto* packet = std::get_if<Arrival>(&event)) return on_packet(qp, *packet);
  if (const auto* turn = std::get_if<Turn>(&event)) return on_turn(qp, *turn);
  if (const auto* doorbell = std::get_if<QueueDoorbell>(&event)) return on_doorbell(qp, *doorbell);
  return on_control(qp, std::get<platform::control::Half>(event));
}

bool Responder::wants_turn() {
  const auto& qp = context<Context>();
  return qp.has_reads || qp.deferred;
}

QpTrail::Progress Responder::progress() {
  const auto& qp = context<Context>();
  QpTrail::Progress progress{
      .wqes_outstanding = static_cast<u16>(qp.receives_posted - qp.receives_completed),
      .next_psn = qp.rc.expected().value};
  if (qp.half.scheduled) {
    progress.waits_for = "a turn to answer";
  } else if (qp.has_heard || progress.wqes_outstanding != 0) {
    progress.waits_for = "a request";
  }
  return progress;
}

bool Responder::on_doorbell(Context& qp, const QueueDoorbell& doorbell) {
  if (!wqe_requests.has_credit()) return false;
  if (!accepts(doorbell) || qp.half.config.uses_srq) return true;
  const auto queued = static_cast<u16>(doorbell.posted - qp.receives_completed);
  if (queued > hsi::kMaxWqes ||
      queued < static_cast<u16>(qp.receives_posted - qp.receives_completed)) {
    log(LogLevel::kWarning, object(), "doorbell for {} WQEs ignored: {} are posted and {} complete",
        doorbell.posted, qp.receives_posted, qp.receives_completed);
    return true;
  }
  qp.receives_posted = doorbell.posted;
  log(LogLevel::kDebug, object(), "doorbell: {} receives posted", doorbell.posted);
  if (qp.half.state == HalfContext::State::kError) {
    flush(qp);
  } else if (qp.claimed_elements == 0) {
    request_wqe(qp, true);
  }
  return true;
}

void Responder::owe_response(Context& qp, const Request& request, bool is_replay,
                             std::optional<u64> original) {
  if (!is_replay) qp.deferred.reset();  // The first response acknowledges all before it.
  const bool is_read = request.traits().message == wire::Message::kRead;
  transport::ReadQueue& queue = reads_[icid()];
  queue.add({request.psn(), is_read ? request.headers.reth : wire::Reth{},
             request.psns(qp.half.config.mtu), qp.rc.msn(), is_replay, original});
  qp.has_reads = !queue.empty();
}

bool Responder::on_turn(Context& qp, const Turn& turn) {
  if (qp.has_reads && reads_[icid()].empty()) qp.has_reads = false;
  if (qp.has_reads) return send_read_response(qp, turn);
  if (qp.deferred) {
    WorkPtr carrier = new_work();
    build_answer(qp, *carrier, *std::exchange(qp.deferred, std::nullopt));
    charge_turn(*carrier, 0, turn);
    work.push(std::move(carrier));
  }
  return true;
}

/// Returns whether the turn is over.
bool Responder::send_read_response(Context& qp, const Turn& turn) {
  transport::ReadQueue& queue = reads_[icid()];
  const transport::ReadQueue::Read read = queue.front();
  const hsi::Sge source{read.source.address, read.source.length, read.source.key};
  const KeyChecker::State state =
      keys.check(hsi::SgeList::of(source), KeyAccess::kRemoteRead, key_user());
  if (state == KeyChecker::State::kPending) return false;
  if (state == KeyChecker::State::kFailed && read.is_replay) {
    // It may be a late copy of a READ that has long completed. A requester that still waits fails.
    queue.drop_front();
    qp.has_reads = !queue.empty();
    const wire::Aeth nak{wire::AckKind::kNak, static_cast<u8>(wire::NakCode::kRemoteAccess),
                         qp.rc.msn()};
    WorkPtr carrier = new_work();
    build_answer(qp, *carrier, {read.psn + read.packets_sent, nak});
    charge_turn(*carrier, 0, turn);
    work.push(std::move(carrier));
    return true;
  }
  if (state == KeyChecker::State::kFailed) {
    forget_reads(qp);
    enter(State::kErrRkeyViolation);
    refuse(qp, State::kErrRkeyViolation, read.psn + read.packets_sent);
    return true;
  }

  const transport::ReadQueue::Response response = queue.take_response(qp.half.config.mtu);
  qp.has_reads = !queue.empty();
  WorkPtr packet = new_work();
  build_packet(*packet,
               {.bth = {.operation = response.operation, .psn = response.psn.value},
                .aeth = {wire::AckKind::kAck, credit_code(qp), response.msn},
                .atomic_ack = {read.original.value_or(0)}},
               response.length);
  packet->request = static_cast<u16>(response.psn.value);
  keys.slice(response.offset, response.length, packet->segments);
  const bool has_room = charge_turn(*packet, response.length, turn);
  work.push(std::move(packet));
  ++data_packets_;
  if (read.is_replay) ++retransmits_;
  if (response.last || !has_room) return true;
  wake_next();
  return false;
}

/// Answers leave in PSN order (IBTA vol. 1, 9.7.5.1), so one waits for the READs before it.
void Responder::answer(Context& qp, const transport::Answer& answer, WorkPtr carrier) {
  if (qp.has_reads || qp.deferred || unscheduled_acks_ == kUnscheduledAcks) {
    qp.deferred = answer;
  } else {
    if (!carrier) carrier = new_work();
    build_answer(qp, *carrier, answer);
    ++unscheduled_acks_;
  }
  if (carrier) work.push(std::move(carrier));
}

void Responder::build_answer(const Context& qp, Work& carrier, transport::Answer answer) {
  if (answer.aeth.kind == wire::AckKind::kAck) {
    answer.aeth.code = credit_code(qp);
    ++acks_;
  } else if (answer.aeth.kind == wire::AckKind::kNak) {
    ++naks_;
  } else {
    ++rnr_naks_;
    ++totals().rnr_naks_sent;
  }
  const wire::Bth bth{.operation = wire::Operation::kAcknowledge, .psn = answer.psn.value};
  build_packet(carrier, {.bth = bth, .aeth = answer.aeth}, 0);
}

/// A QP on an SRQ can promise nothing (IBTA vol. 1, 9.7.7.2).
u8 Responder::credit_code(const Context& qp) {
  if (!qp.half.config.attributes.use_credits || qp.half.config.uses_srq)
    return wire::kNoCreditCount;
  const auto posted = static_cast<u16>(qp.receives_posted - qp.receives_completed);
  return transport::credit_code_for(posted - (qp.claimed_elements != 0 ? 1U : 0U));
}

Completion Responder::complete_receive(Context& qp, hsi::ResponderCqe cqe) {
  const u8 elements = std::exchange(qp.claimed_elements, 0);
  if (qp.half.config.uses_srq) {
    cqe.flags.type = hsi::CqeType::kResponderSrq;
    cqe.srq_request_id = qp.srq_request_id;
  } else {
    qp.receive_position += elements;
    cqe.rq_consumer = ++qp.receives_completed;
  }
  cqe.qp_handle = qp.half.config.handle;
  return {.cq = qp.half.config.cq, .icid = icid(), .cqe = cqe};
}

void Responder::complete_receive_with(Context& qp, ResponderStatus status) {
  WorkPtr carrier = new_work();
  carrier->completion = complete_receive(qp, {.status = status});
  work.push(std::move(carrier));
}

bool Responder::on_control(Context& qp, const platform::control::Half& control) {
  if (control.verb == Verb::kCreate || control.verb == Verb::kDestroy) {
    reads_.erase(icid());
    qp = {.half = {.scheduled = qp.half.scheduled}};
  }
  if (control.verb == Verb::kCreate) {
    qp.half = {HalfContext::State::kReady, qp.half.scheduled, control.stamp, control.data};
    qp.rc = transport::RcResponder::expecting({control.data.first_psn});
  } else if (control.verb == Verb::kDestroy) {
    enter(State::kReset);
  } else if (control.verb == Verb::kModify) {
    qp.half.config.attributes = control.data.attributes;
  } else if (control.verb != Verb::kQuery && qp.half.state == HalfContext::State::kReady) {
    const bool aborts = control.verb == Verb::kAbort;
    if (aborts && control.cause.event == hsi::AsyncEvent::kCqOverflow) enter(State::kErrCqOverflow);
    if (aborts && control.cause.kind != platform::Incident::Kind::kCqFailed)
      refuse_failed_transfer(qp, control.cause.request);
    forget_reads(qp);
    fail(qp, aborts ? ResponderStatus::kLocalQpOperationError : ResponderStatus::kFlushed,
         hsi::AsyncEvent::kNone);
  }
  reply({.output = {qp.rc.expected().value, qp.half.state == HalfContext::State::kError}});
  return true;
}

/// The packet lies at most a pipeline's length before the next to be answered.
void Responder::refuse_failed_transfer(Context& qp, u16 low_psn_bits) {
  qp.deferred.reset();
  if (unscheduled_acks_ == kUnscheduledAcks) return;
  const transport::ReadQueue::Read* read = qp.has_reads ? &reads_[icid()].front() : nullptr;
  const transport::Psn next = read != nullptr ? read->psn + read->packets_sent : qp.rc.expected();
  const wire::Aeth nak{wire::AckKind::kNak, static_cast<u8>(wire::NakCode::kRemoteOperation),
                       qp.rc.msn()};
  WorkPtr carrier = new_work();
  carrier->stamp = 0;  // All else of this half is withheld from now on.
  build_answer(qp, *carrier, {next - static_cast<u16>(next.value - low_psn_bits), nak});
  ++unscheduled_acks_;
  work.push(std::move(carrier));
}

void Responder::fail(Context& qp, ResponderStatus status, hsi::AsyncEvent event) {
  enter(State::kError);
  // An error that belongs to a receive WQE is reported there; any other needs an event.
  if (qp.claimed_elements != 0 &&
      (status != ResponderStatus::kFlushed || qp.half.config.uses_srq)) {
    complete_receive_with(qp, status);
    event = hsi::AsyncEvent::kNone;
  }
  enter_error_state(event);
  flush(qp);
}

void Responder::flush(Context& qp) {
  if (qp.receives_completed == qp.receives_posted) return;
  qp.receives_completed = static_cast<u16>(qp.receives_posted - 1);
  complete_receive_with(qp, ResponderStatus::kFlushed);
}

void Responder::forget_reads(Context& qp) {
  reads_.erase(icid());
  qp.has_reads = false;
}

void Responder::request_wqe(const Context& qp, bool is_hint) {
  wqe_requests.push({icid(), qp.half.ring(), qp.receive_position, qp.receives_completed,
                     qp.receives_posted, is_hint});
}

}  // namespace qedsim::nic
