#include "model/transport/rc_responder.h"

namespace qedsim::transport {

using wire::Message;

namespace {

bool is_allowed(const Request& request, const ResponderResources& resources) {
  const wire::Feth& flush = request.headers.flush;
  switch (request.traits().message) {
    case Message::kSend: return true;
    case Message::kWrite: return resources.allow_write;
    case Message::kAtomicWrite: return resources.allow_write && !resources.refuse_flush;
    case Message::kRead: return resources.allow_read;
    case Message::kAtomic: return resources.allow_atomic;
    case Message::kFlush:
      return resources.allow_write && !resources.refuse_flush && is_named(flush.scope) &&
             flush.placement != 0 &&
             flush.placement <= (wire::Feth::kGlobalVisibility | wire::Feth::kPersistence);
    default: return false;
  }
}

/// FIRST and MIDDLE carry the MTU, LAST from 1 byte up to that, and ONLY may be empty as well.
bool is_payload_legal(wire::OperationTraits packet, u32 payload, u32 mtu) {
  if (!packet.last) return payload == mtu;
  return payload <= mtu && (packet.first || payload != 0);
}

RcResponder::CheckResult error_unless(bool passes, ResponderState error) {
  return passes ? std::nullopt : std::optional(error);
}

}  // namespace

std::optional<hsi::Sge> Request::range() const {
  if (traits().has_reth() || headers.repeats_reth())
    return hsi::Sge{headers.reth.address, headers.reth.length, headers.reth.key};
  if (traits().message != Message::kAtomic) return std::nullopt;
  return hsi::Sge{headers.atomic.address, wire::kAtomicBytes, headers.atomic.key};
}

u32 Request::psns(u32 mtu) const {
  return traits().message == Message::kRead ? packets_for(headers.reth.length, mtu) : 1;
}

bool Request::claims_receive() const {
  const wire::OperationTraits packet = traits();
  return packet.message == Message::kSend ? packet.first : packet.rider == wire::Rider::kImmediate;
}

RcResponder RcResponder::expecting(Psn first) {
  RcResponder rc{};
  rc.expected_ = first;
  return rc;
}

RcResponder::CheckResult RcResponder::check_psn(const Request& request) const {
  using enum ResponderState;
  if (request.psn() == expected_) return std::nullopt;
  return request.psn().precedes(expected_) ? kDuplicateRequest : kErrPsnOutOfSeq;
}

RcResponder::CheckResult RcResponder::check_opcode_sequence(const Request& request) const {
  using enum ResponderState;
  const wire::OperationTraits packet = request.traits();
  if (open_ == Message::kNone) return error_unless(packet.first, kErrMissingOpcodeFirst);
  return error_unless(!packet.first && packet.message == open_, kErrMissingOpcodeLastC);
}

RcResponder::CheckResult RcResponder::check_opcode_allowed(const Request& request,
                                                           const ResponderResources& resources) {
  return error_unless(is_allowed(request, resources), ResponderState::kErrUnsupportedOpcode);
}

RcResponder::CheckResult RcResponder::check_xrceth(const Request& request,
                                                   const XrcResources& resources) {
  using enum ResponderState;
  const bool changes_srq =
      !request.traits().first && request.headers.xrc.srq != resources.previous_srq;
  if (!resources.srq_domain || changes_srq) return kErrInvalidXrceth;
  return error_unless(resources.srq_domain == resources.domain, kErrXrcDomain);
}

RcResponder::CheckResult RcResponder::check_resources(const Request& request,
                                                      const ResponderResources& resources) {
  using enum ResponderState;
  if (request.traits().draws_response() && !resources.has_read_slot) return kErrTooManyRdmaAtmReq;
  return error_unless(!request.claims_receive() || resources.has_receive, kErrRnr);
}

RcResponder::CheckResult RcResponder::check_length(const Request& request, u64 capacity,
                                                   u32 mtu) const {
  using enum ResponderState;
  const wire::OperationTraits packet = request.traits();
  const u32 payload = request.payload_bytes;
  if (request.headers.bth.pad != round_up(payload, 4) - payload) return kErrLength;
  if (packet.has_reth() && capacity > hsi::kMaxMessageBytes) return kErrLength;
  if (packet.message == Message::kAtomic || packet.message == Message::kAtomicWrite) {
    const u32 expected = packet.message == Message::kAtomic ? 0 : wire::kAtomicBytes;
    if (payload != expected || capacity != wire::kAtomicBytes) return kErrLength;
    return error_unless(request.range()->address % wire::kAtomicBytes == 0, kErrMisalignedAtomic);
  }
  if (packet.draws_response()) return error_unless(payload == 0, kErrLength);
  const u64 total = u64{received_} + payload;
  const bool fits = is_payload_legal(packet, payload, mtu) &&
                    total <= std::min<u64>(capacity, hsi::kMaxMessageBytes);
  const bool ends_early = packet.message == Message::kWrite && packet.last && total != capacity;
  return error_unless(fits && !ends_early, kErrLength);
}

void RcResponder::execute(const Request& request, u32 mtu) {
  const wire::OperationTraits packet = request.traits();
  expected_ = expected_ + request.psns(mtu);
  recovery_.on_progress();
  open_ = packet.last ? Message::kNone : packet.message;
  received_ = packet.last ? 0 : received_ + request.payload_bytes;
  if (packet.last) msn_ = (msn_ + 1) & Psn::kMask;
}

/// A SEND's first packet claims a receive WQE, so it is never passed. Only a WRITE can start here.
void RcResponder::pass_placed(u32 packets, u32 mtu) {
  if (packets == 0) return;
  expected_ = expected_ + packets;
  if (open_ == Message::kNone) open_ = Message::kWrite;
  received_ += packets * mtu;
}

bool RcResponder::may_replay(const Request& request, const ResponderResources& resources,
                             u32 mtu) const {
  return is_allowed(request, resources) && request.psns(mtu) <= expected_ - request.psn();
}

Answer RcResponder::ack() const {
  return {expected_ - 1, {wire::AckKind::kAck, wire::kNoCreditCount, msn_}};
}

Refusal RcResponder::refuse(ResponderState error, Psn psn, u8 rnr_timer) {
  using enum ResponderState;
  using hsi::AsyncEvent;
  using hsi::ResponderStatus;
  using wire::NakCode;
  const auto nak = [&](Psn at, NakCode code) {
    return Answer{at, {wire::AckKind::kNak, static_cast<u8>(code), msn_}};
  };
  const auto fatal = [&](NakCode code, ResponderStatus status, AsyncEvent event) {
    return Refusal{nak(psn, code), true, status, event};
  };

  switch (error) {
    case kErrPsnOutOfSeq:
      if (recovery_.on_gap() == GapAction::kDrop) return {};
      return {nak(expected_, NakCode::kSequence)};
    case kErrRnr:
      recovery_.on_rnr_nak();
      return {Answer{psn, {wire::AckKind::kRnrNak, rnr_timer, msn_}}};
    case kErrLength:
      return fatal(NakCode::kInvalidRequest, ResponderStatus::kLocalLengthError,
                   AsyncEvent::kLocalInvalidRequest);
    case kErrRkeyViolation:
      return fatal(NakCode::kRemoteAccess, ResponderStatus::kLocalAccessError,
                   AsyncEvent::kLocalAccessError);
    case kErrInvalidateRkey:
      return fatal(NakCode::kRemoteAccess, ResponderStatus::kMemoryManagementError,
                   AsyncEvent::kLocalAccessError);
    case kErrLkeyViolation:
      return fatal(NakCode::kRemoteOperation, ResponderStatus::kLocalProtectionError,
                   AsyncEvent::kQpCatastrophic);
    case kErrMalformedWqe:
      return fatal(NakCode::kRemoteOperation, ResponderStatus::kLocalQpOperationError,
                   AsyncEvent::kQpCatastrophic);
    // These two are errors of the QP, whose owner need not own the SRQ. A claimed WQE is flushed.
    case kErrInvalidXrceth:
      return fatal(NakCode::kInvalidRequest, ResponderStatus::kFlushed, AsyncEvent::kInvalidXrceth);
    case kErrXrcDomain:
      return fatal(NakCode::kInvalidRequest, ResponderStatus::kFlushed,
                   AsyncEvent::kXrcDomainError);
    default:
      return fatal(NakCode::kInvalidRequest, ResponderStatus::kRemoteInvalidRequest,
                   AsyncEvent::kLocalInvalidRequest);
  }
}

}  // namespace qedsim::transport
