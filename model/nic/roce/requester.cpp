#include "model/nic/roce/requester.h"

#include "hal/base/random.h"
#include "hal/hsi/interrupt.h"

namespace qedsim::nic {

using hsi::RequesterStatus;
using platform::Milestone;

Requester::Requester(const sc_core::sc_module_name& name, ClockDomain& domain, const Params& params,
                     ContextMemory& contexts)
    : QpEngine(name, domain, contexts), params_(params) {}

void Requester::step(Cycle now) {
  if (!departures.empty()) {
    const auto [icid, end, built] = departures.pop();
    flights_[hsi::qp_index_of(icid)].wait.on_departure(end, built, now);
  }
  QpEngine::step(now);
}

Requester::Flight& Requester::flight() {
  const u16 qp = hsi::qp_index_of(icid());
  if (qp >= flights_.size()) flights_.resize(qp + 1);
  return flights_[qp];
}

std::optional<QpEngine::Event> Requester::take_own_event() {
  if (!wqes.empty()) return wqes.pop();
  if (!drains.empty()) return drains.pop();
  if (!timer_expiries.empty()) return TimerExpiry{timer_expiries.pop()};
  return std::nullopt;
}

bool Requester::handle(Event& event) {
  auto& qp = context<Context>();
  if (!std::visit([&](auto& token) { return on(qp, token); }, event)) return false;
  settle(qp);
  return true;
}

QpTrail::Progress Requester::progress() {
  const auto& qp = context<Context>();
  QpTrail::Progress progress{
      .wqes_outstanding = static_cast<u16>(qp.rc.posted() - qp.rc.completed()),
      .next_psn = qp.rc.next_new_psn().value,
      .unacknowledged_psn = qp.rc.unacknowledged_psn().value};
  if (progress.wqes_outstanding == 0) return progress;
  if (qp.rnr_wait) {
    progress.waits_for = "the end of an RNR delay";
  } else if (qp.fetching) {
    progress.waits_for = "a WQE";
  } else if (qp.half.scheduled) {
    progress.waits_for = "a turn to send";
  } else if (qp.rc.is_drained()) {
    progress.waits_for = "its driver to let it begin the next request";
  } else {
    progress.waits_for = qp.deadline != 0 ? "an answer" : "an answer, and has no ACK timeout";
  }
  return progress;
}

bool Requester::on(Context& qp, Arrival& packet) {
  if (!std::exchange(packet_accepted_, false) && !accepts(packet)) return true;
  if (packet.headers.traits().message != wire::Message::kAck) {
    packet_accepted_ = !take_response(qp, packet);
    return !packet_accepted_;
  }
  const transport::Psn psn{packet.headers.bth.psn};
  ++acks_;
  // Nothing has been sent since the last, so this can only be a copy.
  if (qp.rnr_wait && packet.headers.aeth.kind == wire::AckKind::kRnrNak) return true;
  react(qp, qp.rc.on_ack(flight().requests, psn, packet.headers.aeth, limits_of(qp)));
  if (qp.half.state == HalfContext::State::kReady && qp.half.config.attributes.use_credits) {
    qp.rc.take_credits(flight().requests, psn, packet.headers.aeth);
  }
  return true;
}

bool Requester::take_response(Context& qp, Arrival& packet) {
  const auto targets = targets_.find(icid());
  RequesterStatus status = RequesterStatus::kOk;
  if (targets != targets_.end() && !targets->second.empty() &&
      clear_keys(qp, targets->second.front(), packet, status) == KeyChecker::State::kPending) {
    return false;
  }

  std::optional<u32> index;
  transport::Reaction reaction =
      qp.rc.on_read_response(flight().requests, {packet.headers.bth.psn}, limits_of(qp), index);
  if (!index) {
    ++stale_responses_;
    ++totals().silent_drops;
  } else if (status != RequesterStatus::kOk) {
    reaction.failure = status;
  } else {
    place(qp, packet, *index, reaction);
  }
  react(qp, reaction);
  return true;
}

/// Checks the target's keys. For the last response of a READ that asks for it, invalidates the
/// first.
KeyChecker::State Requester::clear_keys(const Context& qp, const Target& target,
                                        const Arrival& packet, RequesterStatus& status) {
  KeyChecker::State state = keys.check(target.sges, KeyAccess::kLocalWrite, key_user());
  if (state == KeyChecker::State::kFailed) status = RequesterStatus::kLocalProtectionError;
  if (state != KeyChecker::State::kPassed || !target.invalidates) return state;

  const transport::Psn psn{packet.headers.bth.psn};
  const u32 packets =
      transport::packets_for(static_cast<u32>(target.sges.total_length()), qp.half.config.mtu);
  if (psn != target.first_psn + (packets - 1) || !qp.rc.is_due(psn, target.first_psn)) return state;
  state = keys.invalidate(target.sges.entries[0].key, key_user());
  if (state == KeyChecker::State::kFailed) status = RequesterStatus::kMemoryManagementError;
  return state;
}

void Requester::place(Context& qp, Arrival& packet, u32 index, transport::Reaction& reaction) {
  std::deque<Target>& targets = targets_[icid()];
  const Target& target = targets.front();
  const u64 offset = u64{index} * qp.half.config.mtu;
  const u64 remaining = target.sges.total_length() - offset;
  const bool last = remaining <= qp.half.config.mtu;
  const auto length = static_cast<u32>(std::min<u64>(remaining, qp.half.config.mtu));
  // A retry's responses begin with a FIRST or an ONLY of their own, so that may come anywhere.
  const wire::OperationTraits traits = packet.headers.traits();
  const u32 payload = target.is_atomic ? 0 : length;
  if (target.is_atomic != (traits.message == wire::Message::kAtomicAck) || traits.last != last ||
      (index == 0 && !traits.first) || packet.payload_bytes != payload ||
      packet.headers.bth.pad != round_up(payload, 4) - payload) {
    reaction.failure = RequesterStatus::kBadResponse;
    return;
  }
  WorkPtr placement = new_work();
  placement->request = target.request;
  keys.slice(offset, length, placement->segments);
  if (target.is_atomic) {
    placement->received = Buffer::copy_of(encode(hsi::Word{packet.headers.atomic_ack.original}));
  } else {
    placement->received = std::move(packet.frame);
    placement->payload_offset = packet.payload_offset;
  }
  work.push(std::move(placement));
  qp.rc.accept_read_response(flight().requests, reaction);
  if (last) targets.pop_front();
}

bool Requester::on(Context& qp, const TimerExpiry& /*expiry*/) {
  qp.timer = 0;
  if (qp.half.state != HalfContext::State::kReady || qp.deadline == 0 || now() < qp.deadline) {
    return true;
  }
  if (std::exchange(qp.rnr_wait, false)) {
    qp.deadline = 0;
    return true;
  }
  qp.deadline = timeout_due(qp);
  if (qp.deadline > now()) return true;
  qp.deadline = 0;
  ++timeouts_;
  log(LogLevel::kInfo, object(), "no answer within {} ms",
      qp.half.config.attributes.ack_timeout_ms);
  react(qp, qp.rc.on_timeout(limits_of(qp)));
  return true;
}

/// The deadline is set when a packet is built, but the peer's time starts only when it has left.
/// After a doom, packets are withheld and never leave.
Cycle Requester::timeout_due(const Context& qp) {
  if (qp.doom != RequesterStatus::kOk) return now();
  const Cycle timeout = ack_timeout_of(qp);
  const std::optional<Cycle> since = flight().wait.since();
  if (!since) return now() + timeout;
  // The draw depends on the wait alone, so it is the same whenever the timer runs out early.
  Random backoff(*since ^ u64{icid()} << 48, path());
  return *since + timeout + backoff.below(qp.rc.longest_backoff(timeout));
}

bool Requester::on(Context& qp, const platform::control::Half& control) {
  const bool ready = qp.half.state == HalfContext::State::kReady;
  if (control.verb == Verb::kCreate || control.verb == Verb::kDestroy) {
    if (qp.timer != 0) timer_settings.push({icid(), kNever});
    targets_.erase(icid());
    flight() = {};
    qp = {.half = {.scheduled = qp.half.scheduled}, .fetching = qp.fetching};
  }
  if (control.verb == Verb::kCreate) {
    qp.half = {HalfContext::State::kReady, qp.half.scheduled, control.stamp, control.data};
    qp.rc = transport::RcRequester::starting_at({control.data.first_psn});
    flight().wait.restart(qp.rc.unacknowledged_psn(), now());
  } else if (control.verb == Verb::kModify) {
    if (control.data.attributes.phase != qp.half.config.attributes.phase)
      qp.has_told_drained = false;
    qp.half.config.attributes = control.data.attributes;
  } else if (control.verb == Verb::kFail && ready) {
    fail(qp, RequesterStatus::kFlushed);
  } else if (control.verb == Verb::kFailAlone && ready) {
    qp.half.state = HalfContext::State::kError;
    flush(qp);
  } else if (control.verb == Verb::kAbort && ready) {
    abort(qp, control.cause);
  }
  const bool failed = qp.half.state == HalfContext::State::kError;
  const bool holds_back = qp.half.config.attributes.phase >= hsi::QpPhase::kDraining;
  reply({.output = {qp.rc.next_new_psn().value, failed,
                    holds_back && !failed && !qp.rc.is_drained()}});
  return true;
}

void Requester::abort(Context& qp, const platform::Incident& cause) {
  using Kind = platform::Incident::Kind;
  if (cause.kind == Kind::kCqFailed) return fail(qp, RequesterStatus::kFlushed);
  if (qp.doom != RequesterStatus::kOk) return;
  qp.doom = cause.kind == Kind::kDifFailed ? RequesterStatus::kSignatureError
                                           : RequesterStatus::kLocalQpOperationError;
  qp.doomed = cause.request;
}

void Requester::react(Context& qp, const transport::Reaction& reaction) {
  if (reaction.progressed) {
    reached(Milestone::kAcknowledged, qp.rc.completed());
    flight().wait.on_progress(qp.rc.unacknowledged_psn());
  }
  if (reaction.report) complete(qp, RequesterStatus::kOk);
  if (reaction.failure != RequesterStatus::kOk) return fail(qp, reaction.failure);

  if (reaction.cursor_moved) {
    qp.has_request = false;
    qp.fault = RequesterStatus::kOk;
  }
  if (reaction.retried) {
    flight().wait.restart(qp.rc.unacknowledged_psn(), now());
    ++retries_;
    ++totals().retransmit_events;
    log(LogLevel::kInfo, object(), "goes back to WQE {}{}", qp.rc.cursor(),
        reaction.rnr_delay ? " after an RNR delay" : "");
  }
  if (reaction.rnr_delay) {
    qp.rnr_wait = true;
    qp.deadline = now() + core_clock::cycle_at(*reaction.rnr_delay);
  } else if (!qp.rnr_wait && (reaction.progressed || reaction.retried)) {
    qp.deadline = 0;
  }
}

/// What any event may have made due: a waiting fault, the end of a drain, and the timer.
void Requester::settle(Context& qp) {
  if (qp.half.state != HalfContext::State::kReady) return;
  if (qp.fault != RequesterStatus::kOk && qp.rc.completed() == qp.rc.cursor()) {
    return fail(qp, qp.fault);
  }
  // Nothing is sent again after a doom, so earlier requests get only the answers already due.
  const bool doom_is_next = static_cast<u16>(qp.rc.completed() - qp.doomed) <= hsi::kMaxWqes;
  if (qp.doom != RequesterStatus::kOk && (doom_is_next || !qp.rc.awaits_answer()))
    return fail(qp, qp.doom);
  if (qp.half.config.attributes.phase == hsi::QpPhase::kDrainingAndTell && qp.rc.is_drained() &&
      !qp.awaits_drain && !std::exchange(qp.has_told_drained, true)) {
    announce(hsi::AsyncEvent::kSqDrained);
  }
  settle_timer(qp);
}

void Requester::settle_timer(Context& qp) {
  if (!qp.rnr_wait) {
    const Cycle timeout = ack_timeout_of(qp);
    if (timeout == 0 || !qp.rc.awaits_answer()) {
      qp.deadline = 0;
    } else if (qp.deadline == 0) {
      qp.deadline = now() + timeout;
    }
  }
  if (qp.deadline != 0 && (qp.timer == 0 || qp.deadline < qp.timer)) {
    qp.timer = qp.deadline;
    timer_settings.push({icid(), qp.timer});
  }
}

void Requester::complete(const Context& qp, RequesterStatus status) {
  log(LogLevel::kDebug, object(), "{} WQEs complete: {}", qp.rc.completed(), name_of(status));
  WorkPtr carrier = new_work();
  carrier->completion = Completion{
      .cq = qp.half.config.cq,
      .icid = icid(),
      .cqe = hsi::RequesterCqe{
          .sq_consumer = qp.rc.completed(), .qp_handle = qp.half.config.handle, .status = status}};
  work.push(std::move(carrier));
}

void Requester::fail(Context& qp, RequesterStatus status) {
  if (status != RequesterStatus::kFlushed && qp.rc.completed() != qp.rc.posted()) {
    log(LogLevel::kWarning, object(), "WQE {} failed: {}", qp.rc.completed(), name_of(status));
    qp.rc.abandon_oldest();
    complete(qp, status);
  }
  enter_error_state(hsi::AsyncEvent::kNone);
  flush(qp);
}

void Requester::flush(Context& qp) {
  if (qp.rc.completed() == qp.rc.posted()) return;
  qp.rc.abandon_all();
  complete(qp, RequesterStatus::kFlushed);
}

void Requester::reached(Milestone milestone, u16 wqes_passed) {
  if (observer_ != nullptr) observer_->passed(icid(), milestone, wqes_passed, local_time());
}

Cycle Requester::ack_timeout_of(const Context& qp) {
  return qp.half.config.attributes.ack_timeout_ms * (1000 * core_clock::kCyclesPerMicrosecond);
}

transport::RetryLimits Requester::limits_of(const Context& qp) {
  return {qp.half.config.attributes.retry_count, qp.half.config.attributes.rnr_retry_count};
}

}  // namespace qedsim::nic
