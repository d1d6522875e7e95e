// Checks and places incoming DDP segments. Nothing changes until a segment has passed every check,
// so a call that is blocked can simply be made again.
#include "model/nic/iwarp/rdmap.h"

namespace qedsim::nic {

using KeyState = KeyChecker::State;

Progress Rdmap::receive(const Buffer& ulpdu) {
  using enum wire::RdmapOpcode;
  const auto segment = wire::parse_ddp(ulpdu.bytes());
  const Error error =
      segment ? qp_->receiver.check(*segment, resources()) : Error::kStreamCatastrophic;
  if (error != Error::kNone) return refuse(error, ulpdu);
  if (segment->opcode() == kTerminate) {
    receive_terminate(*segment);
    return Progress::kDone;
  }

  const wire::MpaTerms& terms = qp_->start.terms;
  const bool is_first = qp_->phase == Phase::kListening;
  if (is_first) qp_->phase = Phase::kRunning;
  if (is_first && terms.peer_to_peer) {
    const wire::Rtr rtr = transport::rtr_type_of(*segment);
    if ((static_cast<u8>(rtr) & terms.accepted_rtr_types) == 0)
      return refuse(Error::kNoMatchingRtr, ulpdu);
    raise_event(platform::StreamEvent::kHandshakeComplete);
    // A Send that is a ready-to-receive message takes an MSN, but no receive WQE.
    if (rtr == wire::Rtr::kSend) {
      qp_->receiver.accept(*segment);
      return Progress::kDone;
    }
  }
  switch (segment->opcode()) {
    case kWrite: return receive_write(*segment, ulpdu);
    case kReadRequest: return receive_read_request(*segment, ulpdu);
    case kReadResponse: return receive_response(*segment, ulpdu);
    default: return receive_send(*segment, ulpdu);
  }
}

transport::RdmapReceiver::Resources Rdmap::resources() const {
  const std::deque<OwnRead>& reads = on_chip_->own_reads;
  const bool awaits_rtr = qp_->phase == Phase::kListening && qp_->start.terms.peer_to_peer;
  return {.has_receive = rq.may_have_wqe() || awaits_rtr,
          .has_read_slot = on_chip_->owed_reads.size() < qp_->start.terms.ird,
          .allow_read = qp_->allow_read,
          .allow_write = qp_->allow_write,
          .awaited = reads.empty() ? std::nullopt : std::optional(reads.front().request)};
}

/// DDP reports the key errors of tagged segments, but has no error code for access rights (RFC
/// 5041, 7.2).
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

Progress Rdmap::receive_send(const wire::DdpSegment& segment, const Buffer& ulpdu) {
  using enum hsi::ResponderStatus;
  using Outcome = ReceiveQueue::Outcome;
  const Outcome claim = rq.has_claim() ? Outcome::kClaimed : rq.claim();
  if (claim == Outcome::kPending) return Progress::kBlocked;
  if (claim == Outcome::kEmpty) return refuse(Error::kNoBuffer, ulpdu);
  if (claim == Outcome::kMalformed)
    return refuse({Error::kLocalCatastrophic, Cause::kCatastrophic, ulpdu, kLocalQpOperationError});

  const wire::UntaggedPlace& header = segment.header.untagged;
  const u64 end = u64{header.offset} + segment.payload.size();
  if (end > std::min<u64>(rq.capacity(), hsi::kMaxMessageBytes)) {
    log(LogLevel::kWarning, object(), "{}", rq.describe_overflow(end, segment.header.control.last));
    return refuse({Error::kMessageTooLong, Cause::kRemoteOperation, ulpdu, kLocalLengthError});
  }

  KeyState state = rq.check_keys(rq.claimed());
  if (state == KeyState::kFailed)
    return refuse({Error::kLocalCatastrophic, Cause::kLocalAccess, ulpdu, kLocalProtectionError});
  const bool invalidates = segment.header.control.last && wire::invalidates(segment.opcode());
  if (state == KeyState::kPassed && invalidates)
    state = keys.invalidate(header.invalidate_key, rq.key_user());
  if (state == KeyState::kPending) return Progress::kBlocked;
  if (state == KeyState::kFailed) {
    return refuse({error_for(keys.verdict(), false), Cause::kRemoteProtection, ulpdu,
                   kMemoryManagementError});
  }

  place(rq, 0, segment, ulpdu);
  if (segment.header.control.last) {
    hsi::ResponderCqe cqe{.immediate = invalidates ? header.invalidate_key : 0,
                          .length = static_cast<u32>(end)};
    cqe.flags.invalidated = invalidates;
    rq.complete(cqe, wire::is_solicited(segment.opcode()));
  }
  return Progress::kDone;
}

Progress Rdmap::receive_write(const wire::DdpSegment& segment, const Buffer& ulpdu) {
  const wire::TaggedPlace& sink = segment.header.tagged;
  const hsi::Sge range{sink.address, static_cast<u32>(segment.payload.size()), sink.key};
  const KeyState state =
      keys.check(hsi::SgeList::of(range), KeyAccess::kRemoteWrite, rq.key_user());
  if (state == KeyState::kPending) return Progress::kBlocked;
  if (state == KeyState::kFailed) return refuse(error_for(keys.verdict(), true), ulpdu);
  place(rq, 0, segment, ulpdu);
  return Progress::kDone;
}

/// An empty Read is not checked, whatever its key (RFC 5040, 5.2.1).
Progress Rdmap::receive_read_request(const wire::DdpSegment& segment, const Buffer& ulpdu) {
  const auto read = decode_whole<wire::ReadRequest>(segment.payload);
  const KeyState state =
      keys.check(hsi::SgeList::of({read.source_address, read.length, read.source_key}),
                 KeyAccess::kRemoteRead, rq.key_user());
  if (state == KeyState::kPending) return Progress::kBlocked;
  if (state == KeyState::kFailed) return refuse(error_for(keys.verdict(), false), ulpdu);
  qp_->receiver.accept(segment);
  on_chip_->owed_reads.push_back(read);
  count_received(0);
  return Progress::kDone;
}

/// Only the Read that is due can be answered, so its sink needs no right to remote writes.
Progress Rdmap::receive_response(const wire::DdpSegment& segment, const Buffer& ulpdu) {
  const std::optional<SendQueue::Sink>& sink = on_chip_->own_reads.front().sink;
  const bool last = segment.header.control.last;
  const auto status = sq.check_sink(sink.value_or(SendQueue::Sink{}), last);
  if (!status) return Progress::kBlocked;
  if (status != hsi::RequesterStatus::kOk) {
    return refuse(
        {.error = Error::kLocalCatastrophic, .cause = Cause::kLocalAccess, .read_status = *status});
  }

  place(sq, sink ? sink->request : no_request(), segment, ulpdu);
  if (last) {
    if (sink)
      on_chip_->complete_at[static_cast<u16>(sink->request - sq.state().completed())] = kAtOnce;
    on_chip_->own_reads.pop_front();
  }
  return Progress::kDone;
}

void Rdmap::place(WorkQueue& queue, u16 request, const wire::DdpSegment& segment,
                  const Buffer& ulpdu) {
  queue.place(request, qp_->receiver.accept(segment), ulpdu, segment.payload);
  count_received(static_cast<u32>(segment.payload.size()));
  if (may_log(LogLevel::kTrace))
    log(LogLevel::kTrace, object(), "places {}", *wire::describe_ddp(segment));
}

void Rdmap::count_received(u32 payload_bytes) {
  ++traffic().received_packets;
  traffic().received_bytes += payload_bytes;
  ++segments_;
}

}  // namespace qedsim::nic
