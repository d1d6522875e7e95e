#include "model/nic/roce/requester.h"

#include "hal/base/random.h"
#include "hal/hsi/interrupt.h"

namespace qedsim::nic {

using hsi::RequesterStatus;

Requester::Requester(const sc_core::sc_module_name& name, ClockDomain& domain,
                     const RequesterParams& params, ContextMemory& memory)
    : RcEngine(name, domain, memory), params_(params), context_memory_(memory) {}

void Requester::step(Cycle now) {
  if (!departures.empty()) {
    const auto [icid, end, built] = departures.pop();
    on_chip_[hsi::qp_index_of(icid)].wait.on_departure(end, built, now);
  }
  if (!resends_read.empty()) {
    resends_read.pop();
    unread_resends_.drop_front();
  }
  run_pipeline(
      events_, [this](const auto& token) { return on(token); }, sq.wqes, sq.drains, timer_expiries,
      turns, sq.doorbells, packets);
}

void Requester::open_context() {
  RcEngine::open_context();
  qp_ = &context<Context>();
  sq.open(qp_->sq);
  if (object().index >= on_chip_.size()) on_chip_.resize(object().index + 1);
  has_accepted_packet_ = false;
}

QpTrail::Status Requester::status() const {
  using enum QpTrail::State;
  QpTrail::Status status{.wqes_outstanding = sq.state().outstanding(),
                         .next_psn = qp_->rc->next_new_psn().value,
                         .unacknowledged_psn = qp_->rc->unacknowledged_psn().value};
  if (status.wqes_outstanding == 0) return status;
  if (qp_->in_rnr_delay) {
    status.state = kInRnrDelay;
  } else if (qp_->half.header.awaits_fetch_or_drain) {
    status.state = kAwaitingWqe;
  } else if (qp_->half.header.awaits_turn) {
    status.state = kAwaitingTurn;
  } else if (sq.state().is_drained()) {
    status.state = kAwaitingDriver;
  } else {
    status.state = qp_->deadline != 0 ? kAwaitingAnswer : kAwaitingUntimedAnswer;
  }
  return status;
}

Progress Requester::on(const Arrival& packet) {
  if (!std::exchange(has_accepted_packet_, true) && !accepts(packet)) return Progress::kDone;
  awaits_resend_ = overtakes_resend(packet.headers);
  if (awaits_resend_) return Progress::kBlocked;
  if (packet.headers.traits().message != wire::Message::kAck)
    return is_selective() ? take_selective_response(packet) : take_response(packet);
  take_ack(packet);
  return Progress::kDone;
}

/// A late answer may complete a request while it is being sent again. The host may reuse the buffer
/// on seeing the CQE, so that answer has to wait until the resend's payload has been read.
bool Requester::overtakes_resend(const wire::TransportHeaders& answer) const {
  if (unread_resends_.empty()) return false;
  const bool is_nak = answer.traits().has_aeth() && answer.aeth.kind != wire::AckKind::kAck;
  const transport::Psn unanswered = transport::Psn{answer.bth.psn} + (is_nak ? 0U : 1U);
  for (u32 i = 0; i < unread_resends_.size(); ++i) {
    const UnreadResend& resend = unread_resends_[i];
    if (resend.icid == icid() && resend.last_of_request.precedes(unanswered)) return true;
  }
  return false;
}

void Requester::take_ack(const Arrival& packet) {
  const transport::Psn psn{packet.headers.bth.psn};
  const wire::Aeth& aeth = packet.headers.aeth;
  ++counters_.acks;
  // Nothing has been sent since the last RNR NAK, so this can only be a copy of it.
  if (qp_->in_rnr_delay && aeth.kind == wire::AckKind::kRnrNak) return;
  if (is_selective()) {
    const ByteView sack = packet.frame.bytes().subspan(packet.payload_offset, packet.payload_bytes);
    react(
        qp_->rc.selective().on_ack(sq.state(), packet.headers, sack, retry_limits(), local_time()));
  } else {
    react(qp_->rc.go_back_n().on_ack(sq.state(), psn, aeth, retry_limits()));
  }
  if (is_ready() && attributes().use_credits) qp_->rc->take_credits(sq.state(), psn, aeth);
}

Progress Requester::take_response(const Arrival& packet) {
  const transport::Psn psn{packet.headers.bth.psn};
  std::optional status = RequesterStatus::kOk;
  if (const Ring<Read>& reads = on_chip().reads; !reads.empty()) {
    const Read& read = reads.front();
    status = sq.check_sink(read.sink, psn == read.first_psn + (responses_of(read) - 1) &&
                                          qp_->rc.go_back_n().is_due(psn, read.first_psn));
    if (!status) return Progress::kBlocked;
  }

  std::optional<u32> index;
  transport::Reaction reaction =
      qp_->rc.go_back_n().on_read_response(sq.state(), psn, retry_limits(), index);
  if (!index) {
    ++counters_.stale_responses;
    ++totals().silent_drops;
  } else if (status != RequesterStatus::kOk) {
    reaction.failure = *status;
  } else {
    place(packet, *index, reaction);
  }
  react(reaction);
  return Progress::kDone;
}

void Requester::place(const Arrival& packet, u32 index, transport::Reaction& reaction) {
  const Read& read = on_chip().reads.front();
  const bool last = index + 1 == responses_of(read);
  // A retry's responses begin with a FIRST or an ONLY of their own, so that may come anywhere.
  const wire::OperationTraits traits = packet.headers.traits();
  if (!has_right_payload(read, packet, index) || traits.last != last ||
      (index == 0 && !traits.first)) {
    reaction.failure = RequesterStatus::kBadResponse;
    return;
  }
  write_response(read, packet, index);
  qp_->rc.go_back_n().accept_read_response(sq.state(), reaction);
}

bool Requester::has_right_payload(const Read& read, const Arrival& packet, u32 index) const {
  const u64 remaining = read.sink.sges.total_length() - u64{index} * mtu();
  const u32 payload = read.is_atomic ? 0 : static_cast<u32>(std::min<u64>(remaining, mtu()));
  return read.is_atomic == (packet.headers.traits().message == wire::Message::kAtomicAck) &&
         packet.payload_bytes == payload &&
         packet.headers.bth.pad == round_up(payload, 4) - payload;
}

void Requester::write_response(const Read& read, const Arrival& packet, u32 index) {
  if (read.is_atomic) {
    const Buffer word = Buffer::copy_of(encode(hsi::Word{packet.headers.atomic_ack.original}));
    sq.place(read.sink.request, 0, word, word.bytes());
  } else {
    sq.place(read.sink.request, u64{index} * mtu(), packet.frame,
             packet.frame.bytes().subspan(packet.payload_offset, packet.payload_bytes));
  }
}

Progress Requester::on(const Timers::Expiry& /*expiry*/) {
  Context& qp = *qp_;
  qp.timer = 0;
  if (!is_ready() || qp.deadline == 0 || now() < qp.deadline) return Progress::kDone;
  qp.deadline = 0;
  if (std::exchange(qp.in_rnr_delay, false)) return Progress::kDone;
  if (is_selective()) {
    on_selective_alarm();
    return Progress::kDone;
  }
  if (const Cycle due = timeout_due(); due > now()) {
    qp.deadline = due;
    return Progress::kDone;
  }
  ++counters_.timeouts;
  log(LogLevel::kInfo, object(), "no answer within {} ms", attributes().ack_timeout_ms);
  react(qp.rc.go_back_n().on_timeout(sq.state(), retry_limits()));
  return Progress::kDone;
}

/// The deadline is set when a packet is built, but the timeout starts only when it has left the
/// port.
Cycle Requester::timeout_due() {
  if (qp_->payload_failure != RequesterStatus::kOk) return now();  // Its packets will never leave.
  const std::optional<Cycle> since = on_chip().wait.since();
  if (!since) return now() + ack_timeout();
  // The draw depends on the wait alone, so it is the same whenever the timer runs out early.
  Random backoff(*since ^ u64{icid()} << 48, path());
  return *since + ack_timeout() +
         backoff.below(qp_->rc.go_back_n().recovery().longest_backoff(ack_timeout()));
}

Progress Requester::on(const platform::control::Half& order) {
  Context& qp = *qp_;
  if (order.verb == Verb::kCreate || order.verb == Verb::kDestroy) {
    if (qp.timer != 0) timer_settings.push({icid(), kNever});
    clear_context<Context>();
    sq.reset();
    on_chip() = {};
    context_memory_.set_extended(icid(), false);
  }
  if (order.verb == Verb::kCreate) {
    qp.half = Half::created_by(order, qp.half.header);
    sq.create(order);
    static_assert(sizeof(Context) - sizeof(Context::rc) +
                      transport::RecoveringRequester::kGoBackNBytes <=
                  hsi::kCachedContextBytes);
    const bool is_selective = attributes().extensions.selective_repeat;
    qp.rc = transport::RecoveringRequester::starting_at(
        {order.data.first_psn}, is_selective ? std::optional(selective_window_) : std::nullopt);
    context_memory_.set_extended(icid(), is_selective);
    on_chip().wait.restart(qp.rc->unacknowledged_psn(), now());
  } else if (order.verb == Verb::kModify) {
    if (order.data.attributes.phase != attributes().phase) qp.has_announced_drained = false;
    qp.half.config.attributes = order.data.attributes;
  } else if (order.verb == Verb::kFail && is_ready()) {
    fail(RequesterStatus::kFlushed);
  } else if (order.verb == Verb::kFailAlone && is_ready()) {
    qp.half.in_error = true;
    sq.flush();
  } else if (order.verb == Verb::kAbort && is_ready()) {
    abort(order.cause);
  }
  const bool is_draining =
      attributes().phase >= hsi::QpPhase::kDraining && is_ready() && !sq.state().is_drained();
  reply({qp.rc->next_new_psn().value, qp.half.in_error, is_draining});
  return Progress::kDone;
}

void Requester::abort(const platform::Incident& cause) {
  using Kind = platform::Incident::Kind;
  if (cause.kind == Kind::kCqFailed) return fail(RequesterStatus::kFlushed);
  if (qp_->payload_failure != RequesterStatus::kOk) return;
  qp_->payload_failure = cause.kind == Kind::kDifFailed ? RequesterStatus::kSignatureError
                                                        : RequesterStatus::kLocalQpOperationError;
  qp_->failed_request = cause.request;
  if (is_selective() && !qp_->in_rnr_delay) qp_->deadline = 0;
}

void Requester::react(const transport::Reaction& reaction) {
  Context& qp = *qp_;
  if (reaction.progressed) {
    OnChip& state = on_chip();
    state.wait.on_progress(qp.rc->unacknowledged_psn());
    for (; state.reads.size() > qp.rc->reads(); state.reads.drop_front()) {
      if (is_selective()) count_responses(state.reads.front(), 0);
    }
  }
  sq.report_completions();
  if (reaction.failure != RequesterStatus::kOk) return fail(reaction.failure);

  if (reaction.cursor_moved) sq.forget_request();
  if (reaction.retried) {
    on_chip().wait.restart(qp.rc->unacknowledged_psn(), now());
    ++counters_.retries;
    ++totals().retransmit_events;
    log(LogLevel::kInfo, object(), "goes back to WQE {}{}", sq.state().cursor(),
        reaction.rnr_delay ? " after an RNR delay" : "");
  }
  if (reaction.rnr_delay) {
    qp.in_rnr_delay = true;
    qp.deadline = now() + clock().cycle_at(*reaction.rnr_delay);
  } else if (!qp.in_rnr_delay && (reaction.progressed || reaction.retried)) {
    qp.deadline = 0;
  }
}

/// An event may have made a waiting failure due, or the end of a drain, or the timer.
void Requester::settle() {
  if (!is_ready()) return;
  Context& qp = *qp_;
  if (const RequesterStatus fault = sq.due_fault(); fault != RequesterStatus::kOk)
    return fail(fault);
  if (qp.payload_failure != RequesterStatus::kOk) {
    // Nothing is sent again, so earlier requests get only the answers that are already due.
    const bool is_due =
        static_cast<u16>(sq.state().completed() - qp.failed_request) <= hsi::kMaxWqes;
    if (is_due || !qp.rc->awaits_answer()) return fail(qp.payload_failure);
  }
  if (attributes().phase == hsi::QpPhase::kDrainingAndNotify && sq.state().is_drained() &&
      !qp.sq.awaits_dma_drain && !std::exchange(qp.has_announced_drained, true)) {
    announce(hsi::AsyncEvent::kSqDrained);
  }
  settle_timer();
}

void Requester::settle_timer() {
  Context& qp = *qp_;
  if (!qp.in_rnr_delay) {
    if (is_selective() && qp.payload_failure == RequesterStatus::kOk) {
      qp.deadline = selective_deadline();
    } else if (ack_timeout() == 0 || !qp.rc->awaits_answer()) {
      qp.deadline = 0;
    } else if (qp.deadline == 0) {
      qp.deadline = now() + ack_timeout();
    }
  }
  if (qp.deadline != 0 && (qp.timer == 0 || qp.deadline < qp.timer)) {
    qp.timer = qp.deadline;
    timer_settings.push({icid(), qp.timer});
  }
}

void Requester::fail(RequesterStatus status) {
  if (status != RequesterStatus::kFlushed) {
    explain(status);
    sq.fail_oldest(status);
  }
  enter_error_state(hsi::AsyncEvent::kNone);
  sq.flush();
}

Cycle Requester::ack_timeout() const { return clock().cycle_at(attributes().ack_timeout_ms * 1ms); }

transport::RetryLimits Requester::retry_limits() const {
  return {attributes().retry_count, attributes().rnr_retry_count};
}

void Requester::show_state(Fields& field) const {
  show_trail(field, "state", show_pipeline(field, events_));
}

}  // namespace qedsim::nic
