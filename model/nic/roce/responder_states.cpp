// One request's way through the responder's states.
#include "model/nic/roce/responder.h"

namespace qedsim::nic {

bool Responder::on_packet(Context& qp, Arrival& packet) {
  State state = std::exchange(waits_in_, State::kNone);
  if (state == State::kNone) {
    if (!accepts(packet)) return true;
    enter(state = State::kGetReq);
  }
  while (true) {
    const State next = advance(state, qp, packet);
    if (next == State::kNone) return true;
    if (next == state) {
      waits_in_ = state;
      return false;
    }
    has_asked_ = false;
    enter(state = next);
  }
}

void Responder::enter(State state) {
  state_ = state;
  ++*visits_[static_cast<u8>(state)];
  if (may_log(LogLevel::kTrace)) log_state();
}

void Responder::log_state() { log(LogLevel::kTrace, object(), "state {}", name_of(*state_)); }

Responder::State Responder::advance(State state, Context& qp, Arrival& packet) {
  using enum transport::ResponderState;
  const Request request{packet.headers, packet.payload_bytes};
  switch (state) {
    case kGetReq:
      if (!std::exchange(qp.has_heard, true) &&
          qp.half.config.attributes.phase == hsi::QpPhase::kReceiving) {
        announce(hsi::AsyncEvent::kCommunicationEstablished);
      }
      return kChkPsn;
    case kChkPsn:
    case kChkOpSeq: return qp.rc.check(state, request, {});
    case kChkOpValid: return qp.rc.check(state, request, resources_of(qp));
    case kChkResource: return check_resource(qp, request);
    case kChkLength:
      if (const auto range = request.range()) qp.target = hsi::SgeList::of(*range);
      return qp.rc.check_length(request, qp.target.total_length(), qp.half.config.mtu);
    case kChkRkey: return check_key(qp, request);
    case kExecute: return execute(qp, packet);
    case kAtomicReply: return reply_to_atomic(qp, request);
    case kAtomicWriteReply: work.push(std::move(placement_)); [[fallthrough]];
    // A response leaves only when all earlier writes have landed, which is all that a flush needs.
    case kProcessFlush:
    case kReadReply: owe_response(qp, request, false); break;
    case kComplete: return complete(qp, request);
    case kAcknowledge: answer(qp, qp.rc.ack(), std::move(placement_)); break;
    case kDuplicateRequest: return on_duplicate(qp, request);
    default: refuse(qp, state, request.psn());
  }
  return kNone;
}

transport::ResponderResources Responder::resources_of(const Context& qp) {
  const hsi::QpAttributes& attributes = qp.half.config.attributes;
  return {.allow_read = attributes.allow_read,
          .allow_write = attributes.allow_write,
          .has_receive = qp.half.config.uses_srq || qp.receives_posted != qp.receives_completed,
          .has_read_slot = (qp.has_reads ? reads_[icid()].originals() : 0) < attributes.max_reads,
          .allow_atomic = attributes.allow_atomic,
          .refuse_flush = attributes.refuse_flush};
}

Responder::State Responder::check_resource(Context& qp, const Request& request) {
  const State next = qp.rc.check(State::kChkResource, request, resources_of(qp));
  if (next != State::kChkLength || !request.claims_receive()) return next;
  return qp.half.config.uses_srq ? claim_shared_receive(qp, request) : claim_receive(qp, request);
}

Responder::State Responder::claim_receive(Context& qp, const Request& request) {
  if (!has_asked_ && wqe_requests.has_credit()) {
    request_wqe(qp, false);
    has_asked_ = true;
  }
  if (wqes.empty()) return State::kChkResource;
  const Buffer wqe = wqes.pop().bytes;
  const auto sges = wqe ? hsi::decode_receive(wqe.bytes()) : std::nullopt;
  qp.claimed_elements = sges ? sges->count : 1;
  if (!sges) return State::kErrMalformedWqe;
  if (request.traits().message == wire::Message::kSend) qp.target = *sges;
  return State::kChkLength;
}

Responder::State Responder::claim_shared_receive(Context& qp, const Request& request) {
  if (!has_asked_ && srq_requests.has_credit()) {
    srq_requests.push(qp.half.config.srq);
    has_asked_ = true;
  }
  if (srq_claims.empty()) return State::kChkResource;
  const Srq::Claim claim = srq_claims.pop();
  if (claim.outcome == Srq::Claim::Outcome::kEmpty) return State::kErrRnr;
  if (claim.outcome == Srq::Claim::Outcome::kMalformed) return State::kErrMalformedWqe;
  qp.claimed_elements = static_cast<u8>(1 + claim.sges.count);
  qp.srq_request_id = claim.request_id;
  qp.srq_pd = claim.pd;
  if (request.traits().message == wire::Message::kSend) qp.target = claim.sges;
  return State::kChkLength;
}

/// Every packet is checked, since a region can be taken away in the middle of a message.
Responder::State Responder::check_key(const Context& qp, const Request& request) {
  KeyChecker::State outcome{};
  KeyUser user = key_user();
  switch (request.traits().message) {
    case wire::Message::kSend:
      if (qp.half.config.uses_srq) user.pd = qp.srq_pd;
      outcome = keys.check(qp.target, KeyAccess::kLocalWrite, user);
      if (outcome == KeyChecker::State::kFailed) return State::kErrLkeyViolation;
      break;
    case wire::Message::kRead: outcome = keys.check(qp.target, KeyAccess::kRemoteRead, user); break;
    case wire::Message::kAtomic:
      outcome = keys.check(qp.target, KeyAccess::kRemoteAtomic, user);
      break;
    case wire::Message::kFlush:
      if (request.headers.flush.scope == wire::Feth::Scope::kRegion) {
        outcome = keys.check(hsi::SgeList::of({0, 1, request.headers.reth.key}),
                             KeyAccess::kRegionFlush, user);
        break;
      }
      [[fallthrough]];
    default: outcome = keys.check(qp.target, KeyAccess::kRemoteWrite, user);
  }
  if (outcome == KeyChecker::State::kPending) return State::kChkRkey;
  return outcome == KeyChecker::State::kPassed ? State::kExecute : State::kErrRkeyViolation;
}

Responder::State Responder::execute(Context& qp, Arrival& packet) {
  const Request request{packet.headers, packet.payload_bytes};
  const wire::OperationTraits traits = request.traits();
  if (traits.rider == wire::Rider::kInvalidate) {
    const KeyChecker::State outcome = keys.invalidate(packet.headers.invalidate.key, key_user());
    if (outcome == KeyChecker::State::kPending) return State::kExecute;
    if (outcome == KeyChecker::State::kFailed) return State::kErrInvalidateRkey;
  }

  const u32 offset = qp.rc.received();
  message_bytes_ = offset + packet.payload_bytes;
  qp.rc.execute(request, qp.half.config.mtu);
  ++packets_;
  if (traits.last && may_log(LogLevel::kDebug)) {
    log(LogLevel::kDebug, object(), "executes a {} that ends at PSN {}", name_of(traits.message),
        (qp.rc.expected() - 1).value);
  }
  if (traits.message == wire::Message::kRead) return State::kReadReply;
  if (traits.message == wire::Message::kAtomic) return State::kAtomicReply;
  if (traits.message == wire::Message::kFlush) return State::kProcessFlush;

  placement_ = new_work();
  placement_->request = static_cast<u16>(request.psn().value);
  keys.slice(offset, packet.payload_bytes, placement_->segments);
  placement_->received = std::move(packet.frame);
  placement_->payload_offset = packet.payload_offset;
  return traits.message == wire::Message::kAtomicWrite ? State::kAtomicWriteReply
                                                       : State::kComplete;
}

/// All other QPs wait meanwhile, which is what makes it atomic among them.
Responder::State Responder::reply_to_atomic(Context& qp, const Request& request) {
  if (!std::exchange(has_asked_, true)) {
    WorkPtr change = new_work();
    change->request = static_cast<u16>(request.psn().value);
    keys.slice(0, wire::kAtomicBytes, change->segments);
    change->atomic =
        std::make_unique<Atomic>(Atomic{request.headers.bth.operation, request.headers.atomic});
    work.push(std::move(change));
  }
  if (originals.empty()) return State::kAtomicReply;
  owe_response(qp, request, false, originals.pop());
  return State::kNone;
}

Responder::State Responder::complete(Context& qp, const Request& request) {
  const wire::OperationTraits traits = request.traits();
  // The gap that a waiting NAK speaks of has closed.
  if (qp.deferred && qp.deferred->aeth.kind != wire::AckKind::kAck) qp.deferred = qp.rc.ack();
  if (traits.last && qp.claimed_elements != 0) {
    hsi::ResponderCqe cqe{.length = message_bytes_};
    cqe.flags.has_immediate = traits.rider == wire::Rider::kImmediate;
    cqe.flags.invalidated = traits.rider == wire::Rider::kInvalidate;
    cqe.flags.is_write = traits.message == wire::Message::kWrite;
    if (cqe.flags.has_immediate) cqe.immediate = request.headers.immediate.value;
    if (cqe.flags.invalidated) cqe.immediate = request.headers.invalidate.key;
    placement_->completion = complete_receive(qp, cqe);
    placement_->completion->solicited = request.headers.bth.solicited;
  }
  if (request.headers.bth.ack_request) return State::kAcknowledge;
  work.push(std::move(placement_));
  return State::kNone;
}

/// Nothing is executed twice but a READ (IBTA vol. 1, 9.7.5.1.4).
Responder::State Responder::on_duplicate(Context& qp, const Request& request) {
  log(LogLevel::kDebug, object(), "duplicate_request at PSN {}", request.psn().value);
  if (!request.traits().draws_response()) {
    return request.headers.bth.ack_request && !qp.deferred ? State::kAcknowledge : State::kNone;
  }
  const bool is_atomic = request.traits().message == wire::Message::kAtomic;
  const std::optional<u64> original =
      is_atomic ? reads_[icid()].original_at(request.psn()) : std::nullopt;
  if (is_atomic == original.has_value() &&
      qp.rc.may_replay(request, resources_of(qp), qp.half.config.mtu)) {
    owe_response(qp, request, true, original);
  } else {
    ++totals().silent_drops;
  }
  return State::kNone;
}

void Responder::refuse(Context& qp, State error, transport::Psn psn) {
  const transport::Refusal refusal = qp.rc.refuse(error, psn, qp.half.config.attributes.rnr_timer);
  const LogLevel level = refusal.nak ? LogLevel::kInfo : LogLevel::kTrace;
  log(refusal.fatal ? LogLevel::kWarning : level, object(), "{} at PSN {}, expecting {}",
      name_of(error), psn.value, qp.rc.expected().value);
  if (refusal.nak) {
    answer(qp, *refusal.nak);
  } else {
    ++totals().silent_drops;
  }
  if (refusal.fatal && qp.half.state == HalfContext::State::kReady)
    fail(qp, refusal.status, refusal.event);
}

}  // namespace qedsim::nic
