// What is done with a DDP segment. Nothing changes until it has passed every check, so a call that
// has to wait can simply be made again.
#include "model/nic/iwarp/rdmap.h"

namespace qedsim::nic {

using KeyState = KeyChecker::State;

bool Rdmap::receive(Context& qp, const Buffer& ulpdu) {
  using enum wire::RdmapOpcode;
  const auto segment = wire::parse_ddp(ulpdu.bytes());
  const Error error =
      segment ? qp.receiver.check(*segment, resources_of(qp)) : Error::kStreamCatastrophic;
  if (error != Error::kNone) {
    refuse(qp, error, ulpdu);
    return true;
  }
  if (segment->opcode() == kTerminate) {
    receive_terminate(qp, *segment);
    return true;
  }
  if (qp.phase == Phase::kListening && !receive_first(qp, *segment, ulpdu)) return true;
  switch (segment->opcode()) {
    case kWrite: return receive_write(qp, *segment, ulpdu);
    case kReadRequest: return receive_read_request(qp, *segment, ulpdu);
    case kReadResponse: return receive_response(qp, *segment, ulpdu);
    default: return receive_send(qp, *segment, ulpdu);
  }
}

/// Returns whether there is more to do with the segment.
bool Rdmap::receive_first(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu) {
  qp.phase = Phase::kRunning;
  if (!qp.start.terms.peer_to_peer) return true;
  if (!transport::is_rtr(segment, qp.start.terms.rtr)) {
    refuse(qp, Error::kNoMatchingRtr, ulpdu);
    return false;
  }
  tell(qp, hsi::StreamEvent::kHandshakeComplete);
  // As a Send it takes an MSN, but no receive WQE.
  if (qp.start.terms.rtr == wire::Rtr::kSend) qp.receiver.accept(segment);
  return qp.start.terms.rtr != wire::Rtr::kSend;
}

transport::RdmapReceiver::Resources Rdmap::resources_of(const Context& qp) {
  const Lists& open = lists();
  const Queue& queue = qp.queues[kReceive];
  const bool awaits_rtr = qp.phase == Phase::kListening && qp.start.terms.peer_to_peer;
  return {.has_receive = qp.srq || queue.posted != queue.completed || awaits_rtr,
          .has_read_slot = open.owed_reads.size() < qp.start.terms.ird,
          .allow_read = qp.allow_read,
          .allow_write = qp.allow_write,
          .awaited = open.own_reads.empty() ? std::nullopt
                                            : std::optional(open.own_reads.front().request)};
}

/// DDP judges the keys of tagged segments, but has no code for rights (RFC 5041, 7.2).
wire::StreamError Rdmap::error_for(KeyVerdict verdict, bool by_ddp) {
  switch (verdict) {
    case KeyVerdict::kNoPermission: return Error::kAccessRights;
    case KeyVerdict::kOutOfBounds:
      return by_ddp ? Error::kTaggedBaseOrBounds : Error::kBaseOrBounds;
    case KeyVerdict::kWrongDomain:
    case KeyVerdict::kWrongQp:
      return by_ddp ? Error::kTaggedStagNotAssociated : Error::kStagNotAssociated;
    case KeyVerdict::kWrongKind: return Error::kCannotInvalidate;
    default: return by_ddp ? Error::kTaggedInvalidStag : Error::kInvalidStag;
  }
}

bool Rdmap::receive_send(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu) {
  using hsi::ResponderStatus;
  if (qp.claimed_elements == 0 && !claim_receive(qp, ulpdu)) return false;
  if (drops_segments(qp)) return true;
  const auto fail = [&](ResponderStatus status, Error error, Cause cause) {
    refuse(qp, {error, cause, ulpdu, status});
    return true;
  };
  const wire::UntaggedPlace& header = segment.header.untagged;
  const u64 end = u64{header.offset} + segment.payload.size();
  if (end > std::min<u64>(qp.target.total_length(), hsi::kMaxMessageBytes))
    return fail(ResponderStatus::kLocalLengthError, Error::kMessageTooLong,
                Cause::kRemoteOperation);

  KeyUser user = key_user(qp);
  if (qp.srq) user.pd = qp.srq_pd;
  KeyState state = keys.check(qp.target, KeyAccess::kLocalWrite, user);
  if (state == KeyState::kFailed) {
    return fail(ResponderStatus::kLocalProtectionError, Error::kLocalCatastrophic,
                Cause::kLocalAccess);
  }
  const bool invalidates = segment.header.control.last && wire::invalidates(segment.opcode());
  if (state == KeyState::kPassed && invalidates)
    state = keys.invalidate(header.invalidate_key, key_user(qp));
  if (state == KeyState::kPending) return false;
  if (state == KeyState::kFailed) {
    return fail(ResponderStatus::kMemoryManagementError, error_for(keys.verdict(), false),
                Cause::kRemoteProtection);
  }

  WorkPtr placement = place(qp, kReceive, segment, ulpdu);
  if (segment.header.control.last) {
    hsi::ResponderCqe cqe{.immediate = invalidates ? header.invalidate_key : 0,
                          .length = static_cast<u32>(end)};
    cqe.flags.invalidated = invalidates;
    placement->completion = complete_receive(qp, cqe);
    placement->completion->solicited = wire::is_solicited(segment.opcode());
  }
  work.push(std::move(placement));
  return true;
}

/// It ends with a WQE claimed, or the segment refused.
bool Rdmap::claim_receive(Context& qp, const Buffer& ulpdu) {
  if (!has_asked_ && (qp.srq ? srq_requests.has_credit() : wqe_requests[kReceive].has_credit())) {
    qp.srq ? srq_requests.push(*qp.srq) : request_receive(qp, false);
    has_asked_ = true;
  }
  if (qp.srq ? srq_claims.empty() : wqes[kReceive].empty()) return false;

  if (qp.srq) {
    const Srq::Claim claim = srq_claims.pop();
    if (claim.outcome == Srq::Claim::Outcome::kEmpty) {
      refuse(qp, Error::kNoBuffer, ulpdu);
    } else if (claim.outcome == Srq::Claim::Outcome::kMalformed) {
      refuse(qp, {Error::kLocalCatastrophic, Cause::kCatastrophic, ulpdu});
    } else {
      qp.claimed_elements = static_cast<u8>(1 + claim.sges.count);
      qp.srq_request_id = claim.request_id;
      qp.srq_pd = claim.pd;
      qp.target = claim.sges;
    }
    return true;
  }
  const Buffer wqe = wqes[kReceive].pop().bytes;
  if (const auto sges = wqe ? hsi::decode_receive(wqe.bytes()) : std::nullopt) {
    qp.claimed_elements = sges->count;
    qp.target = *sges;
  } else {
    refuse(qp, {Error::kLocalCatastrophic, Cause::kCatastrophic, ulpdu,
                hsi::ResponderStatus::kLocalQpOperationError});
  }
  return true;
}

bool Rdmap::receive_write(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu) {
  const wire::TaggedPlace& sink = segment.header.tagged;
  const hsi::Sge range{sink.address, static_cast<u32>(segment.payload.size()), sink.key};
  const KeyState state = keys.check(hsi::SgeList::of(range), KeyAccess::kRemoteWrite, key_user(qp));
  if (state == KeyState::kFailed) refuse(qp, error_for(keys.verdict(), true), ulpdu);
  if (state == KeyState::kPassed) work.push(place(qp, kReceive, segment, ulpdu));
  return state != KeyState::kPending;
}

/// An empty Read is not checked, whatever its key (RFC 5040, 5.2.1).
bool Rdmap::receive_read_request(Context& qp, const wire::DdpSegment& segment,
                                 const Buffer& ulpdu) {
  const auto read = decode_whole<wire::ReadRequest>(segment.payload);
  const KeyState state =
      keys.check(hsi::SgeList::of({read.source_address, read.length, read.source_key}),
                 KeyAccess::kRemoteRead, key_user(qp));
  if (state == KeyState::kFailed) refuse(qp, error_for(keys.verdict(), false), ulpdu);
  if (state == KeyState::kPassed) {
    qp.receiver.accept(segment);
    lists().owed_reads.push_back(read);
    count_received(qp, 0);
  }
  return state != KeyState::kPending;
}

/// Only the Read that is due can be answered, so its sink needs no right to remote writes.
bool Rdmap::receive_response(Context& qp, const wire::DdpSegment& segment, const Buffer& ulpdu) {
  Lists& open = lists();
  const OwnRead& read = open.own_reads.front();
  const bool last = segment.header.control.last;
  KeyState state = keys.check(read.sink, KeyAccess::kLocalWrite, key_user(qp));
  auto status = hsi::RequesterStatus::kLocalProtectionError;
  if (state == KeyState::kPassed && last && read.invalidates) {
    state = keys.invalidate(read.sink.entries[0].key, key_user(qp));
    status = hsi::RequesterStatus::kMemoryManagementError;
  }
  if (state == KeyState::kPending) return false;
  if (state == KeyState::kFailed) {
    refuse(
        qp,
        {.error = Error::kLocalCatastrophic, .cause = Cause::kLocalAccess, .read_status = status});
    return true;
  }

  WorkPtr placement = place(qp, kSend, segment, ulpdu);
  if (read.wqe) placement->request = *read.wqe;
  work.push(std::move(placement));
  if (!last) return true;
  if (read.wqe) open.sent[static_cast<u16>(*read.wqe - qp.queues[kSend].completed)].end = 0;
  open.own_reads.pop_front();
  return true;
}

WorkPtr Rdmap::place(Context& qp, Side side, const wire::DdpSegment& segment, const Buffer& ulpdu) {
  const auto length = static_cast<u32>(segment.payload.size());
  WorkPtr placement = new_work(qp, side);
  keys.slice(qp.receiver.accept(segment), length, placement->segments);
  placement->received = ulpdu;
  placement->payload_offset = segment.header.size();
  count_received(qp, length);
  if (may_log(LogLevel::kTrace))
    log(LogLevel::kTrace, object(), "places {}", *wire::describe_ddp(segment));
  return placement;
}

void Rdmap::count_received(const Context& qp, u32 payload_bytes) {
  hsi::Statistics& traffic = traffic_[qp.statistics_queue];
  ++traffic.received_packets;
  traffic.received_bytes += payload_bytes;
  ++segments_;
}

Completion Rdmap::complete_receive(Context& qp, hsi::ResponderCqe cqe) {
  Queue& queue = qp.queues[kReceive];
  const u8 elements = std::exchange(qp.claimed_elements, 0);
  if (qp.srq) {
    cqe.flags.type = hsi::CqeType::kResponderSrq;
    cqe.srq_request_id = qp.srq_request_id;
  } else {
    queue.position += elements;
    cqe.rq_consumer = ++queue.completed;
  }
  cqe.qp_handle = queue.handle;
  return {.cq = queue.cq, .icid = icid(), .cqe = cqe};
}

void Rdmap::complete_receive_with(Context& qp, hsi::ResponderStatus status) {
  WorkPtr carrier = new_work(qp, kReceive);
  carrier->completion = complete_receive(qp, {.status = status});
  work.push(std::move(carrier));
}

void Rdmap::request_receive(const Context& qp, bool is_hint) {
  const Queue& queue = qp.queues[kReceive];
  wqe_requests[kReceive].push(
      {icid(), queue.ring(), queue.position, queue.completed, queue.posted, is_hint});
}

}  // namespace qedsim::nic
