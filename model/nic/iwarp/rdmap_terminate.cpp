// How an error ends a connection: refusals, Terminates, and what TCP may acknowledge meanwhile.
#include "model/nic/iwarp/rdmap.h"

namespace qedsim::nic {

void Rdmap::refuse(Context& qp, Error error, const Buffer& ulpdu) {
  const auto segment = ulpdu ? wire::parse_ddp(ulpdu.bytes()) : std::nullopt;
  Refusal refusal{error, Cause::kRemoteOperation, ulpdu};
  if (wire::TerminateControl::of(error).is_protection() && error != Error::kTaggedVersion)
    refusal.cause = Cause::kRemoteProtection;
  if (error == Error::kNoBuffer)
    refusal.cause = wire::is_send(segment->opcode()) ? Cause::kRqEmpty : Cause::kIrqFull;
  // A segment that cannot be read is taken for the response that is due, if there is one.
  if (!segment || segment->opcode() == wire::RdmapOpcode::kReadResponse)
    refusal.read_status = hsi::RequesterStatus::kBadResponse;
  refuse(qp, std::move(refusal));
}

void Rdmap::refuse(Context& qp, Refusal refusal) {
  lists().refusal = std::move(refusal);
  conclude_refusal_if_due(qp);
}

void Rdmap::conclude_refusal_if_due(Context& qp) {
  if (!is_live(qp)) return;
  const Lists& open = lists();
  if (!open.refusal) return;
  const bool can_respond = qp.phase == Phase::kRunning && !qp.peer_has_terminated &&
                           qp.fault == hsi::RequesterStatus::kOk;
  if (open.owed_reads.empty() || !can_respond) conclude_refusal(qp);
}

void Rdmap::conclude_refusal(Context& qp) {
  Lists& open = lists();
  const std::optional<Refusal> refusal = std::exchange(open.refusal, std::nullopt);
  if (!refusal) return;
  if (refusal->receive_status != hsi::ResponderStatus::kOk)
    complete_receive_with(qp, refusal->receive_status);
  if (refusal->read_status != hsi::RequesterStatus::kOk && !open.own_reads.empty() &&
      open.own_reads.front().wqe) {
    fail_request(qp, *open.own_reads.front().wqe, refusal->read_status);
  }
  terminate(qp, refusal->error, refusal->cause,
            refusal->offender ? refusal->offender.bytes() : ByteView());
}

/// If both ends refuse a segment, each would wait for the other to acknowledge its Terminate.
void Rdmap::drop(Context& qp, const Buffer& ulpdu) {
  ++dropped_qp_state_;
  const auto segment = wire::parse_ddp(ulpdu.bytes());
  if (segment && segment->opcode() == wire::RdmapOpcode::kTerminate) qp.peer_has_terminated = true;
}

void Rdmap::confirm(Context& qp, u32 bytes) {
  if (qp.phase == Phase::kError) return;
  qp.unconfirmed += bytes;
  // The peer has flushed its requests once it has sent a Terminate, or acknowledged ours.
  const bool peer_has_flushed =
      qp.peer_has_terminated || (has_flushed(qp) && qp.progress.acknowledged >= qp.sent);
  if (!peer_has_flushed && drops_segments(qp)) return;
  // `scatter` passes nothing on after a failed transfer, so TCP could never close in good order.
  if (qp.has_lost_payload) return end(qp, Cause::kCatastrophic);
  if (qp.unconfirmed == 0) return;
  WorkPtr carrier = new_work(qp, kReceive);
  carrier->stream = qp.stream;
  carrier->placed_bytes = std::exchange(qp.unconfirmed, 0);
  work.push(std::move(carrier));
}

void Rdmap::terminate(Context& qp, Error error, Cause cause, ByteView offender) {
  log(LogLevel::kWarning, object(), "terminates the connection: {}", name_of(error));
  if (qp.phase == Phase::kClosing) {
    // No Terminate can follow our FIN, so only a reset can tell the peer.
    except(qp, cause);
    return end(qp, cause);
  }
  const std::vector<u8> payload = wire::build_terminate(error, offender);
  qp.sender.abandon_message();
  send_segment(qp, {wire::RdmapOpcode::kTerminate, static_cast<u32>(payload.size())}, payload,
               false);
  ++terminates_sent_;
  close(qp);
  except(qp, cause);
}

/// Another make of peer may have acknowledged the request at fault, and then a later one is blamed.
void Rdmap::receive_terminate(Context& qp, const wire::DdpSegment& segment) {
  using enum hsi::RequesterStatus;
  const auto control = wire::parse_terminate(segment.payload).value_or(wire::TerminateControl{});
  ++terminates_received_;
  qp.peer_has_terminated = true;
  log(LogLevel::kWarning, object(), "receives {}",
      wire::describe_ddp(segment).value_or("a Terminate that is too short"));
  fail_oldest_request(qp, control.is_protection()                   ? kRemoteAccessError
                          : control.layer == wire::ErrorLayer::kDdp ? kRemoteInvalidRequest
                                                                    : kRemoteOperationError);
  close(qp);
  except(qp, Cause::kTerminateReceived);
}

void Rdmap::except(Context& qp, Cause cause) {
  qp.phase = Phase::kTerminating;
  qp.cause = cause;
  flush(qp);
  tell(qp, hsi::StreamEvent::kException, cause);
}

}  // namespace qedsim::nic
