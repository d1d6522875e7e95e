#include "model/nic/roce/responder.h"

#include "model/transport/credits.h"

namespace qedsim::nic {

using hsi::ResponderStatus;

Responder::Counters::Counters(Component* block) : owner(block), visits(enum_names<State>().size()) {
  for (u8 state = 1; is_named(State{state}); ++state) {
    visits[state].emplace(&states, name_of(State{state}), "Visits to this state");
  }
}

Responder::Responder(const sc_core::sc_module_name& name, ClockDomain& domain,
                     ContextMemory& memory)
    : RcEngine(name, domain, memory) {
  // A QP has at most one on its way, and one more from before it was last reset.
  to_self_.connect(catch_ups_, 2 * hsi::kMaxQps);
}

void Responder::step(Cycle /*now*/) {
  if (!acks_sent.empty()) {
    acks_sent.pop();
    --unscheduled_acks_;
  }
  run_pipeline(
      events_, [this](const auto& token) { return on(token); }, drain_requests, turns, rq.doorbells,
      catch_ups_, packets);
}

void Responder::open_context() {
  RcEngine::open_context();
  qp_ = &context<Context>();
  rq.open(qp_->rq);
}

QpTrail::Status Responder::status() const {
  QpTrail::Status status{.wqes_outstanding = rq.outstanding(),
                         .next_psn = qp_->rc.expected().value};
  if (qp_->half.header.awaits_turn) {
    status.state = QpTrail::State::kAwaitingTurnToAnswer;
  } else if (qp_->has_had_request || status.wqes_outstanding != 0) {
    status.state = QpTrail::State::kAwaitingRequest;
  }
  return status;
}

/// Every request that has passed its key check is ahead of this in the pipeline.
Progress Responder::on(const DmaDrainRequest& request) {
  fence({DmaDrained{request.icid}});
  return Progress::kDone;
}

void Responder::owe_response(const Request& request, bool is_replay, u16 pd,
                             std::optional<u64> original) {
  // The first response acknowledges all before it, but does not tell of early packets.
  if (!is_replay && std::exchange(qp_->deferred, std::nullopt) && is_selective())
    qp_->selective.ask_for_ack();
  const bool is_read = request.traits().message == wire::Message::kRead;
  transport::ReadQueue& queue = reads_[icid()];
  queue.add({request.psn(), is_read ? request.headers.reth : wire::Reth{}, request.psns(mtu()),
             qp_->rc.msn(), is_replay, original, pd});
  qp_->owes_responses = !queue.empty();
}

void Responder::forget_responses() {
  reads_.erase(icid());
  qp_->owes_responses = false;
}

Progress Responder::on(const Turn& turn) {
  if (qp_->owes_responses && reads_[icid()].empty()) qp_->owes_responses = false;
  if (qp_->owes_responses) return send_response(turn);
  if (qp_->deferred) answer_in_turn(*std::exchange(qp_->deferred, std::nullopt));
  return Progress::kDone;
}

Progress Responder::send_response(const Turn& turn) {
  transport::ReadQueue& queue = reads_[icid()];
  const transport::ReadQueue::Read read = queue.front();
  const hsi::Sge source{read.source.address, read.source.length, read.source.key};
  KeyUser user = rq.key_user();
  user.pd = read.pd;
  const KeyChecker::State state =
      keys.check(hsi::SgeList::of(source), KeyAccess::kRemoteRead, user);
  if (state == KeyChecker::State::kPending) return Progress::kBlocked;
  if (state == KeyChecker::State::kFailed && read.is_replay) {
    // It may be a late copy of a READ that has long completed. A requester that still waits fails.
    queue.drop_front();
    qp_->owes_responses = !queue.empty();
    answer_in_turn(nak(read.psn + read.packets_sent, wire::NakCode::kRemoteAccess));
    return Progress::kDone;
  }
  if (state == KeyChecker::State::kFailed) {
    forget_responses();
    enter(State::kErrRkeyViolation);
    refuse(State::kErrRkeyViolation, read.psn + read.packets_sent);
    return Progress::kDone;
  }

  const transport::ReadQueue::Response response = queue.take_response(mtu());
  qp_->owes_responses = !queue.empty();
  wire::TransportHeaders headers{
      .bth = {.operation = response.operation, .psn = response.psn.value},
      .aeth = {wire::AckKind::kAck, credit_code(), response.msn},
      .atomic_ack = {read.original.value_or(0)}};
  if (is_selective()) headers.bth.mark_selective(qp_->selective.round(), read.is_replay);
  PacketPtr packet = build_packet(headers, response.length);
  keys.slice(response.offset, response.length, packet->segments);
  // The first response acknowledges all earlier requests, and the others follow it.
  send(rq.origin(static_cast<u16>(response.psn.value)),
       charged_to_turn(std::move(packet), response.length),
       read.packets_sent == 0 ? std::optional(Barrier::kWritesLanded) : std::nullopt);
  ++counters_.data_packets;
  if (read.is_replay) ++counters_.retransmits;
  return !response.last && has_room(turn, mtu()) ? continue_next_cycle() : Progress::kDone;
}

/// Answers leave in PSN order (IBTA vol. 1, 9.7.5.1), so one waits for the READs before it.
void Responder::answer(const transport::Answer& answer) {
  if (qp_->owes_responses || qp_->deferred || unscheduled_acks_ == kUnscheduledAcks) {
    qp_->deferred = answer;
  } else {
    send(rq.origin(), build_answer(answer), Barrier::kWritesLanded);
    ++unscheduled_acks_;
  }
}

void Responder::answer_in_turn(const transport::Answer& answer) {
  send(rq.origin(), charged_to_turn(build_answer(answer), 0), Barrier::kWritesLanded);
}

PacketPtr Responder::build_answer(transport::Answer answer) {
  if (answer.aeth.kind == wire::AckKind::kAck) {
    answer.aeth.code = credit_code();
    ++counters_.acks;
  } else if (answer.aeth.kind == wire::AckKind::kNak) {
    ++counters_.naks;
  } else {
    ++counters_.rnr_naks;
    ++totals().rnr_naks_sent;
  }
  const wire::Bth bth{.operation = wire::Operation::kAcknowledge, .psn = answer.psn.value};
  wire::TransportHeaders headers{.bth = bth, .aeth = answer.aeth};
  if (is_selective()) return build_selective_answer(headers);
  return build_packet(headers, 0);
}

transport::Answer Responder::nak(transport::Psn psn, wire::NakCode code) const {
  return {psn, {wire::AckKind::kNak, static_cast<u8>(code), qp_->rc.msn()}};
}

/// A QP on an SRQ advertises no credits (IBTA vol. 1, 9.7.7.2).
u8 Responder::credit_code() const {
  if (!attributes().use_credits || rq.is_shared()) return wire::kNoCreditCount;
  return transport::credit_code_for(rq.outstanding() - (rq.has_claim() ? 1U : 0U));
}

Progress Responder::on(const platform::control::Half& order) {
  Context& qp = *qp_;
  if (order.verb == Verb::kCreate || order.verb == Verb::kDestroy) {
    forget_responses();
    early_.drop_all(icid());
    rq.forget_look_ahead();
    clear_context<Context>();
  }
  if (order.verb == Verb::kCreate) {
    qp.half = Half::created_by(order, qp.half.header);
    rq.create(order);
    deafness_.erase(icid());
    qp.rc = transport::RcResponder::expecting({order.data.first_psn});
    qp.selective = transport::SelectiveResponder::expecting({order.data.first_psn});
  } else if (order.verb == Verb::kDestroy) {
    enter(State::kReset);
    deafness_[icid()] = {.destroyed_at = local_time()};
  } else if (order.verb == Verb::kModify) {
    qp.half.config.attributes = order.data.attributes;
  } else if (order.verb == Verb::kForgetSrq) {
    rq.forget_srq(order.data.srq);
  } else if (order.verb != Verb::kQuery && is_ready()) {
    const bool aborts = order.verb == Verb::kAbort;
    if (aborts && order.cause.event == hsi::AsyncEvent::kCqOverflow) enter(State::kErrCqOverflow);
    if (aborts && order.cause.kind != platform::Incident::Kind::kCqFailed)
      refuse_failed_transfer(order.cause.request);
    forget_responses();
    fail(aborts ? ResponderStatus::kLocalQpOperationError : ResponderStatus::kFlushed,
         hsi::AsyncEvent::kNone);
    early_.drop_all(icid());
  }
  reply({qp.rc.expected().value, qp.half.in_error});
  return Progress::kDone;
}

/// The low bits are enough, since the packet is at most a pipeline's length before the next answer.
void Responder::refuse_failed_transfer(u16 low_psn_bits) {
  qp_->deferred.reset();
  if (unscheduled_acks_ == kUnscheduledAcks) return;
  const transport::ReadQueue::Read* read = qp_->owes_responses ? &reads_[icid()].front() : nullptr;
  const transport::Psn next = read != nullptr ? read->psn + read->packets_sent : qp_->rc.expected();
  // A NAK acknowledges all before it, so that of an early packet cannot have its own PSN.
  const bool was_early =
      is_selective() && static_cast<u16>(low_psn_bits - next.value) < wire::kSelectiveWindow;
  const transport::Psn failed =
      was_early ? next : next - static_cast<u16>(next.value - low_psn_bits);
  // It has no origin, because every further packet of this queue is withheld.
  send(kNoOrigin, build_answer(nak(failed, wire::NakCode::kRemoteOperation)),
       Barrier::kWritesLanded);
  ++unscheduled_acks_;
}

void Responder::fail(ResponderStatus status, hsi::AsyncEvent event) {
  enter(State::kError);
  // An error that belongs to a receive WQE is reported there; any other needs an event.
  if (rq.has_claim() && status != ResponderStatus::kFlushed) {
    rq.fail(status);
    event = hsi::AsyncEvent::kNone;
  }
  enter_error_state(event);
  rq.flush();
}

void Responder::show_state(Fields& field) const {
  show_trail(field, "qp_state", show_pipeline(field, events_));
}

WaitsFor Responder::handler_waits_for() const {
  if (waits_in_ == State::kAtomicReply) return WaitsFor::kMemory;
  return rq.awaits_wqe() || rq.awaits_look_up() ? WaitsFor::kWqe : WaitsFor::kNothing;
}

}  // namespace qedsim::nic
