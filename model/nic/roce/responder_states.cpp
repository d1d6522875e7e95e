// One request's way through the responder's states, with every transition between them. The states
// have the names that Linux's rxe driver gives them.
#include "model/nic/roce/responder.h"

namespace qedsim::nic {

Progress Responder::on(const Arrival& packet) {
  if (is_selective()) return take_selectively(packet);
  if (waits_in_ == State::kNone && !admits(packet)) return Progress::kDone;
  return pass_through_states(packet);
}

bool Responder::admits(const Arrival& packet) {
  if (accepts(packet)) return true;
  note_ignored(packet);
  return false;
}

Progress Responder::pass_through_states(const Arrival& packet) {
  State state = std::exchange(waits_in_, State::kNone);
  if (state == State::kNone) enter(state = State::kGetReq);
  while (true) {
    const State next = advance(state, packet);
    if (next == State::kNone) return Progress::kDone;
    if (next == state) {
      waits_in_ = state;
      return Progress::kBlocked;
    }
    enter(state = next);
  }
}

void Responder::log_state() { log(LogLevel::kTrace, object(), "state {}", name_of(*state_)); }

Responder::State Responder::advance(State state, const Arrival& packet) {
  using enum transport::ResponderState;
  using transport::RcResponder;
  Context& qp = *qp_;
  const Request request{packet.headers, packet.payload_bytes};
  switch (state) {
    case kGetReq:
      if (!std::exchange(qp.has_had_request, true) &&
          attributes().phase == hsi::QpPhase::kReceiving)
        announce(hsi::AsyncEvent::kCommunicationEstablished);
      return kChkPsn;
    case kChkPsn: return qp.rc.check_psn(request).value_or(kChkOpSeq);
    case kChkOpSeq: return qp.rc.check_opcode_sequence(request).value_or(kChkOpValid);
    case kChkOpValid:
      return RcResponder::check_opcode_allowed(request, resources())
          .value_or(qp.half.config.is_xrc ? kChkXrceth : kChkResource);
    case kChkXrceth: return check_xrceth(request);
    case kChkResource:
      if (const auto error = RcResponder::check_resources(request, resources())) return *error;
      return request.claims_receive() ? claim_receive() : kChkLength;
    case kChkLength: {
      if (const auto range = request.range()) qp.range = *range;
      const bool is_send = request.traits().message == wire::Message::kSend;
      return qp.rc.check_length(request, is_send ? rq.capacity() : qp.range.length, mtu())
          .value_or(kChkRkey);
    }
    case kChkRkey: return check_key(request);
    case kExecute: return execute(packet);
    case kAtomicReply: return reply_to_atomic(request);
    // A response leaves only when all earlier writes have landed, which is all that a flush needs.
    case kProcessFlush:
    case kAtomicWriteReply:
    case kReadReply: owe_response(request, false, rq.key_user().pd); break;
    case kComplete: return complete(request);
    case kAcknowledge: is_selective() ? qp.selective.ask_for_ack() : answer(qp.rc.ack()); break;
    case kDuplicateRequest: return on_duplicate(request);
    default: refuse(state, request.psn(), &request);
  }
  return kNone;
}

transport::ResponderResources Responder::resources() {
  const u32 reads = qp_->owes_responses ? reads_[icid()].originals() : 0;
  return {.allow_read = attributes().allow_read,
          .allow_write = attributes().allow_write,
          .has_receive = rq.may_have_wqe(),
          .has_read_slot = reads < attributes().max_reads,
          .allow_atomic = attributes().allow_atomic,
          .refuse_flush = attributes().refuse_flush};
}

/// Every packet is checked, since an XRC SRQ can be destroyed in the middle of a message.
Responder::State Responder::check_xrceth(const Request& request) {
  const std::optional<Srq::Claim> found = rq.look_up(request.headers.xrc.srq);
  if (!found) return State::kChkXrceth;
  if (const CheckResult error = judge_xrceth(request, *found)) return *error;
  rq.adopt(static_cast<u16>(request.headers.xrc.srq), *found);
  return State::kChkResource;
}

Responder::CheckResult Responder::judge_xrceth(const Request& request,
                                               const Srq::Claim& found) const {
  return transport::RcResponder::check_xrceth(
      request, {.domain = qp_->half.config.xrc_domain,
                .srq_domain = found.xrc ? std::optional(found.xrc->domain) : std::nullopt,
                .previous_srq = rq.srq()});
}

Responder::State Responder::claim_receive() {
  switch (rq.claim()) {
    case ReceiveQueue::Outcome::kPending: return State::kChkResource;
    case ReceiveQueue::Outcome::kClaimed: return State::kChkLength;
    case ReceiveQueue::Outcome::kEmpty: return State::kErrRnr;
    default: return State::kErrMalformedWqe;
  }
}

/// Every packet is checked, since a region can be taken away in the middle of a message.
Responder::State Responder::check_key(const Request& request) {
  using enum wire::Message;
  const wire::Message message = request.traits().message;
  hsi::Sge range = qp_->range;
  KeyAccess access = KeyAccess::kRemoteWrite;
  if (message == kRead) access = KeyAccess::kRemoteRead;
  if (message == kAtomic) access = KeyAccess::kRemoteAtomic;
  if (message == kFlush && request.headers.flush.scope == wire::Feth::Scope::kRegion) {
    range = {0, 1, range.key};
    access = KeyAccess::kRegionFlush;
  }
  const KeyChecker::State outcome =
      message == kSend ? rq.check_keys(rq.claimed())
                       : keys.check(hsi::SgeList::of(range), access, rq.key_user());
  if (outcome == KeyChecker::State::kPending) return State::kChkRkey;
  if (outcome == KeyChecker::State::kPassed) return State::kExecute;
  return message == kSend ? State::kErrLkeyViolation : State::kErrRkeyViolation;
}

Responder::State Responder::execute(const Arrival& packet) {
  const Request request{packet.headers, packet.payload_bytes};
  const wire::OperationTraits traits = request.traits();
  if (traits.rider == wire::Rider::kInvalidate) {
    const KeyChecker::State outcome = keys.invalidate(packet.headers.invalidate.key, rq.key_user());
    if (outcome == KeyChecker::State::kPending) return State::kExecute;
    if (outcome == KeyChecker::State::kFailed) return State::kErrInvalidateRkey;
  }

  const u32 offset = qp_->rc.received();
  message_bytes_ = offset + packet.payload_bytes;
  qp_->rc.execute(request, mtu());
  ++counters_.packets;
  if (traits.last && may_log(LogLevel::kDebug)) {
    log(LogLevel::kDebug, object(), "executes a {} that ends at PSN {}", name_of(traits.message),
        (qp_->rc.expected() - 1).value);
  }
  if (traits.message == wire::Message::kRead) return State::kReadReply;
  if (traits.message == wire::Message::kAtomic) return State::kAtomicReply;
  if (traits.message == wire::Message::kFlush) return State::kProcessFlush;

  rq.place(static_cast<u16>(request.psn().value), offset + placed_bytes_, packet.frame,
           packet.frame.bytes().subspan(packet.payload_offset + placed_bytes_,
                                        packet.payload_bytes - placed_bytes_));
  return traits.message == wire::Message::kAtomicWrite ? State::kAtomicWriteReply
                                                       : State::kComplete;
}

/// All other QPs wait meanwhile, which is what makes it atomic among them.
Responder::State Responder::reply_to_atomic(const Request& request) {
  if (!std::exchange(has_started_atomic_, true)) {
    Segments word;
    keys.slice(0, wire::kAtomicBytes, word);
    to_scatter.push(
        {rq.origin(static_cast<u16>(request.psn().value)),
         Atomic{request.headers.bth.operation, request.headers.atomic, word.entries[0]}});
  }
  if (originals.empty()) return State::kAtomicReply;
  has_started_atomic_ = false;
  owe_response(request, false, rq.key_user().pd, originals.pop());
  return State::kNone;
}

Responder::State Responder::complete(const Request& request) {
  const wire::OperationTraits traits = request.traits();
  // A NAK that still waits for its turn is out of date, since the gap has closed.
  if (qp_->deferred && qp_->deferred->aeth.kind != wire::AckKind::kAck)
    qp_->deferred = qp_->rc.ack();
  if (traits.last && rq.has_claim()) {
    hsi::ResponderCqe cqe{.length = message_bytes_};
    cqe.flags.has_immediate = traits.rider == wire::Rider::kImmediate;
    cqe.flags.invalidated = traits.rider == wire::Rider::kInvalidate;
    cqe.flags.is_write = traits.message == wire::Message::kWrite;
    if (cqe.flags.has_immediate) cqe.immediate = request.headers.immediate.value;
    if (cqe.flags.invalidated) cqe.immediate = request.headers.invalidate.key;
    rq.complete(cqe, request.headers.bth.solicited);
  }
  return request.headers.bth.ack_request ? State::kAcknowledge : State::kNone;
}

/// Nothing is executed twice but a READ (IBTA vol. 1, 9.7.5.1.4).
Responder::State Responder::on_duplicate(const Request& request) {
  if (!rq.awaits_look_up())
    log(LogLevel::kDebug, object(), "duplicate_request at PSN {}", request.psn().value);
  if (request.traits().draws_response()) return replay(request);
  return request.headers.bth.ack_request && !qp_->deferred ? State::kAcknowledge : State::kNone;
}

Responder::State Responder::replay(const Request& request) {
  const wire::Message message = request.traits().message;
  const bool is_atomic = message == wire::Message::kAtomic;
  const std::optional<u64> original =
      is_atomic ? reads_[icid()].original_at(request.psn()) : std::nullopt;
  bool is_valid =
      is_atomic == original.has_value() && qp_->rc.may_replay(request, resources(), mtu());
  u16 pd = rq.key_user().pd;
  if (is_valid && message == wire::Message::kRead && qp_->half.config.is_xrc) {
    // The SRQ is not adopted, since a later message may be open for another.
    const std::optional<Srq::Claim> found = rq.look_up(request.headers.xrc.srq);
    if (!found) return State::kDuplicateRequest;
    is_valid = !judge_xrceth(request, *found);
    pd = found->pd;
  }
  if (is_valid) {
    owe_response(request, true, pd, original);
  } else {
    ++totals().silent_drops;
  }
  return State::kNone;
}

void Responder::refuse(State error, transport::Psn psn, const Request* request) {
  const transport::Refusal refusal = qp_->rc.refuse(error, psn, attributes().rnr_timer);
  LogLevel level = refusal.nak ? LogLevel::kInfo : LogLevel::kTrace;
  if (refusal.fatal) level = LogLevel::kWarning;
  if (may_log(level)) {
    const std::string cause = request != nullptr ? cause_of(error, *request) : "";
    log(level, object(), "{} at PSN {}, expecting {}{}{}", name_of(error), psn.value,
        qp_->rc.expected().value, cause.empty() ? "" : ": ", cause);
  }
  if (refusal.nak) {
    answer(*refusal.nak);
  } else {
    ++totals().silent_drops;
  }
  if (refusal.fatal && is_ready()) fail(refusal.status, refusal.event);
}

}  // namespace qedsim::nic
