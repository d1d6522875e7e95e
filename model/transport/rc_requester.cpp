#include "model/transport/rc_requester.h"

#include "model/transport/credits.h"

namespace qedsim::transport {
namespace {

using hsi::RequesterStatus;

constexpr u8 kUnlimitedRnrRetries = 7;

RequesterStatus status_of(wire::NakCode code) {
  switch (code) {
    case wire::NakCode::kInvalidRequest: return RequesterStatus::kRemoteInvalidRequest;
    case wire::NakCode::kRemoteAccess: return RequesterStatus::kRemoteAccessError;
    case wire::NakCode::kRemoteOperation: return RequesterStatus::kRemoteOperationError;
    default: return RequesterStatus::kBadResponse;
  }
}

}  // namespace

Time rnr_delay_of(u8 code) {
  // After 10 and 20 us, the delay grows by a half and by a third in turn. Code 0 acts as code 32.
  if (code == 1) return 10us;
  const u32 step = code == 0 ? 32 : code;
  return Time{step % 2 == 0 ? 20us : 30us} * (i64{1} << (step / 2 - 1));
}

RcRequester RcRequester::starting_at(Psn first) {
  RcRequester rc{};
  rc.oldest_psn_ = rc.cursor_psn_ = rc.unacknowledged_ = first;
  rc.next_ = rc.never_sent_ = rc.answer_due_ = first;
  return rc;
}

bool RcRequester::may_send(const SendQueueState& queue, RequestShape shape) const {
  const u32 in_flight = next_ - unacknowledged_;
  if ((probing_ && in_flight != 0) || !recovery_.may_send(in_flight)) return false;
  if (!queue.cursor_is_new()) return shape.draws_response() || in_flight < Psn::kWindow;
  // ACKs of earlier requests may bring credit, so wait for them. Once none is outstanding, only a
  // probe packet can obtain credit (9.7.7.2.5).
  if (lacks_credit(shape) && !queue.is_drained()) return false;
  return in_flight + (shape.draws_response() ? shape.packets : 1) <= Psn::kWindow;
}

void RcRequester::begin(SendQueueState& queue, RequestShape shape) {
  queue.begin(shape);
  probing_ = lacks_credit(shape);
  if (shape.draws_response()) ++reads_;
  if (shape.kind != RequestKind::kNeedsReceive) return;
  ++receives_needed_;
  if (credits_ > 0) --credits_;
}

Reaction RcRequester::pass_local(SendQueueState& queue, RequestShape shape) {
  if (queue.cursor_is_new()) begin(queue, shape);
  queue.advance(shape);
  Reaction reaction;
  retire_locals(queue, reaction);
  return reaction;
}

PacketPlan RcRequester::send(SendQueueState& queue, RequestShape shape, u32 ack_interval) {
  if (queue.cursor_is_new()) begin(queue, shape);
  PacketPlan plan{.psn = next_, .index = next_ - cursor_psn_, .is_resend = next_ != never_sent_};
  plan.last = shape.draws_response() || plan.index + 1 == shape.packets;
  plan.ack_request =
      plan.last || probing_ || recovery_.wants_every_ack() || (plan.index + 1) % ack_interval == 0;

  plan.end = next_ = plan.last ? cursor_psn_ + shape.packets : next_ + 1;
  if (!plan.is_resend) never_sent_ = next_;
  if (plan.ack_request) answer_due_ = next_;
  if (plan.last) {
    queue.advance(shape);
    cursor_psn_ = next_;
  }
  return plan;
}

bool RcRequester::is_outstanding(Psn psn) const {
  return psn - unacknowledged_ < never_sent_ - unacknowledged_;
}

Reaction RcRequester::on_ack(SendQueueState& queue, Psn psn, const wire::Aeth& aeth,
                             RetryLimits limits) {
  Reaction reaction;
  if (!is_outstanding(psn) || !is_named(aeth.kind)) return reaction;

  // A NAK acknowledges everything before its PSN (9.7.5.1.2).
  const Psn end = aeth.kind == wire::AckKind::kAck ? psn + 1 : psn;
  const bool is_nak = aeth.kind == wire::AckKind::kNak;
  const auto code = static_cast<wire::NakCode>(aeth.code);
  if (!acknowledge_until(queue, end, reaction) || (is_nak && code == wire::NakCode::kSequence)) {
    recover(queue, recovery_.on_gap(limits.transport), reaction);
  } else if (aeth.kind == wire::AckKind::kRnrNak) {
    back_off(queue, aeth.code, limits, reaction);
  } else if (is_nak) {
    reaction.failure = status_of(code);
  }
  return reaction;
}

void RcRequester::take_credits(const SendQueueState& queue, Psn psn, const wire::Aeth& aeth) {
  // Only the credit count in the latest ACK is valid for the requests that are still outstanding.
  if (aeth.kind != wire::AckKind::kAck || psn + 1 != unacknowledged_) return;
  has_credit_count_ = aeth.code != wire::kNoCreditCount;
  credits_ = has_credit_count_ ? static_cast<i32>(credits_of(aeth.code)) - receives_needed_ : 0;
  // A partly acknowledged message has already consumed its receive WQE.
  if (has_credit_count_ && unacknowledged_ != oldest_psn_ &&
      queue.oldest().kind == RequestKind::kNeedsReceive) {
    ++credits_;
  }
}

Reaction RcRequester::on_timeout(SendQueueState& queue, RetryLimits limits) {
  Reaction reaction;
  recover(queue, recovery_.on_timeout(limits.transport), reaction);
  return reaction;
}

Reaction RcRequester::on_read_response(SendQueueState& queue, Psn psn, RetryLimits limits,
                                       std::optional<u32>& index) {
  Reaction reaction;
  if (!is_outstanding(psn)) return reaction;
  if (!acknowledge_until(queue, psn, reaction)) {
    recover(queue, recovery_.on_gap(limits.transport), reaction);
  } else if (!queue.oldest().draws_response()) {
    reaction.failure = RequesterStatus::kBadResponse;
  } else {
    index = psn - oldest_psn_;
  }
  return reaction;
}

void RcRequester::accept_read_response(SendQueueState& queue, Reaction& reaction) {
  advance(queue, 1, reaction);
}

/// Returns false if a READ or an atomic precedes `end`. Only its own responses can complete such a
/// request, so they must have been lost.
bool RcRequester::acknowledge_until(SendQueueState& queue, Psn end, Reaction& reaction) {
  while (unacknowledged_ != end) {
    if (queue.oldest().draws_response()) return false;
    const u32 left = queue.oldest().packets - (unacknowledged_ - oldest_psn_);
    advance(queue, std::min(left, end - unacknowledged_), reaction);
  }
  return true;
}

void RcRequester::advance(SendQueueState& queue, u32 packets, Reaction& reaction) {
  // An ACK or response to an earlier attempt can cover packets that were about to be resent.
  const bool overtakes_cursor = next_ - unacknowledged_ < packets;
  if (answer_due_ - unacknowledged_ < packets) answer_due_ = unacknowledged_ + packets;
  unacknowledged_ = unacknowledged_ + packets;
  recovery_.on_progress();
  rnr_retries_ = 0;
  probing_ = false;
  reaction.progressed = true;

  if (unacknowledged_ - oldest_psn_ == queue.oldest().packets) retire_oldest(queue);
  if (overtakes_cursor) seek_to_unacknowledged(queue, reaction);
  retire_locals(queue, reaction);
}

void RcRequester::retire_oldest(SendQueueState& queue) {
  const RequestShape shape = queue.complete_oldest();
  if (queue.outstanding() == 0) recovery_.on_queue_empty();
  oldest_psn_ = unacknowledged_;
  if (shape.draws_response()) --reads_;
  if (shape.kind == RequestKind::kNeedsReceive) --receives_needed_;
}

void RcRequester::retire_locals(SendQueueState& queue, Reaction& reaction) {
  while (!queue.is_drained() && queue.oldest().kind == RequestKind::kLocal) {
    // After a rewind, the cursor may not have passed this local request again yet.
    const bool at_cursor = queue.cursor() == queue.completed();
    retire_oldest(queue);
    if (at_cursor) seek_to_unacknowledged(queue, reaction);
  }
}

void RcRequester::seek_to_unacknowledged(SendQueueState& queue, Reaction& reaction) {
  if (queue.rewind()) reaction.cursor_moved = true;
  cursor_psn_ = oldest_psn_;
  next_ = answer_due_ = unacknowledged_;
}

void RcRequester::recover(SendQueueState& queue, RetryAction action, Reaction& reaction) {
  if (action == RetryAction::kGiveUp) reaction.failure = RequesterStatus::kRetryExceeded;
  if (action != RetryAction::kGoBack) return;
  reaction.retried = true;
  seek_to_unacknowledged(queue, reaction);
}

void RcRequester::back_off(SendQueueState& queue, u8 timer, RetryLimits limits,
                           Reaction& reaction) {
  if (limits.rnr != kUnlimitedRnrRetries && rnr_retries_++ >= limits.rnr) {
    reaction.failure = RequesterStatus::kRnrRetryExceeded;
    return;
  }
  recovery_.on_rnr_nak();
  reaction.rnr_delay = rnr_delay_of(timer);
  reaction.retried = true;
  seek_to_unacknowledged(queue, reaction);
}

}  // namespace qedsim::transport
