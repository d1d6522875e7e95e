#include "model/transport/go_back_n_requester.h"

namespace qedsim::transport {

using hsi::RequesterStatus;

GoBackNRequester GoBackNRequester::starting_at(Psn first) {
  GoBackNRequester rc{};
  rc.start_at(first);
  return rc;
}

bool GoBackNRequester::may_send(const SendQueueState& queue, RequestShape shape) const {
  return recovery_.may_send(next_ - unacknowledged_) && has_psns_and_credit(queue, shape);
}

Reaction GoBackNRequester::pass_local(SendQueueState& queue, RequestShape shape) {
  if (queue.cursor_is_new()) begin(queue, shape);
  queue.advance(shape);
  Reaction reaction;
  retire_locals(queue, reaction);
  return reaction;
}

PacketPlan GoBackNRequester::send(SendQueueState& queue, RequestShape shape, u32 ack_interval) {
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

Reaction GoBackNRequester::on_ack(SendQueueState& queue, Psn psn, const wire::Aeth& aeth,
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

Reaction GoBackNRequester::on_timeout(SendQueueState& queue, RetryLimits limits) {
  Reaction reaction;
  recover(queue, recovery_.on_timeout(limits.transport), reaction);
  return reaction;
}

Reaction GoBackNRequester::on_read_response(SendQueueState& queue, Psn psn, RetryLimits limits,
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

void GoBackNRequester::accept_read_response(SendQueueState& queue, Reaction& reaction) {
  advance(queue, 1, reaction);
}

/// Returns false if a READ or an atomic precedes `end`. Only its own responses can complete such a
/// request, so they must have been lost.
bool GoBackNRequester::acknowledge_until(SendQueueState& queue, Psn end, Reaction& reaction) {
  while (unacknowledged_ != end) {
    if (queue.oldest().draws_response()) return false;
    const u32 left = queue.oldest().packets - (unacknowledged_ - oldest_psn_);
    advance(queue, std::min(left, end - unacknowledged_), reaction);
  }
  return true;
}

void GoBackNRequester::advance(SendQueueState& queue, u32 packets, Reaction& reaction) {
  // An ACK or response to an earlier attempt can cover packets that were about to be resent.
  const bool overtakes_cursor = next_ - unacknowledged_ < packets;
  acknowledge(queue, packets, reaction);
  recovery_.on_progress();
  if (overtakes_cursor) seek_to_unacknowledged(queue, reaction);
  retire_locals(queue, reaction);
}

void GoBackNRequester::retire_locals(SendQueueState& queue, Reaction& reaction) {
  while (!queue.is_drained() && queue.oldest().kind == RequestKind::kLocal) {
    // After a rewind, the cursor may not have passed this local request again yet.
    const bool at_cursor = queue.cursor() == queue.completed();
    retire_oldest(queue);
    if (at_cursor) seek_to_unacknowledged(queue, reaction);
  }
  if (queue.outstanding() == 0) recovery_.on_queue_empty();
}

void GoBackNRequester::seek_to_unacknowledged(SendQueueState& queue, Reaction& reaction) {
  if (queue.rewind()) reaction.cursor_moved = true;
  cursor_psn_ = oldest_psn_;
  next_ = answer_due_ = unacknowledged_;
}

void GoBackNRequester::recover(SendQueueState& queue, RetryAction action, Reaction& reaction) {
  if (action == RetryAction::kGiveUp) reaction.failure = RequesterStatus::kRetryExceeded;
  if (action != RetryAction::kGoBack) return;
  reaction.retried = true;
  seek_to_unacknowledged(queue, reaction);
}

void GoBackNRequester::back_off(SendQueueState& queue, u8 timer, RetryLimits limits,
                                Reaction& reaction) {
  if (!may_retry_after_rnr(limits)) {
    reaction.failure = RequesterStatus::kRnrRetryExceeded;
    return;
  }
  recovery_.on_rnr_nak();
  reaction.rnr_delay = rnr_delay_of(timer);
  reaction.retried = true;
  seek_to_unacknowledged(queue, reaction);
}

}  // namespace qedsim::transport
