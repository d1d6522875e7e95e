#include "model/transport/selective/selective_requester.h"

namespace qedsim::transport {

SelectiveRequester SelectiveRequester::starting_at(Psn first, u32 window) {
  SelectiveRequester rc{};
  rc.start_at(first);
  rc.executed_ = first;
  rc.order_ = WriteOrder::starting_at(first);
  rc.window_ = static_cast<u16>(std::min(window, PsnBitmap::kBits));
  return rc;
}

bool SelectiveRequester::may_send(const SendQueueState& queue, RequestShape shape) const {
  return is_resending() || (offset_of(never_sent_) < window_ && has_psns_and_credit(queue, shape));
}

Reaction SelectiveRequester::pass_local(SendQueueState& queue, RequestShape shape) {
  begin(queue, shape);
  queue.advance(shape);
  Reaction reaction;
  retire(queue, reaction);
  return reaction;
}

SelectiveRequester::Plan SelectiveRequester::send(SendQueueState& queue, RequestShape shape,
                                                  wire::OperationTraits traits,
                                                  const wire::Reth& range, u32 ack_interval,
                                                  Time now) {
  if (queue.cursor_is_new()) {
    begin(queue, shape);
    order_.on_request(traits, range, next_, next_ + shape.packets);
  }
  const bool begins_round = begin_round(now);
  const u32 reach = std::min(next_ - order_.barrier_for(cursor_psn_), PsnBitmap::kBits);
  Plan plan{{.psn = next_, .index = next_ - cursor_psn_, .is_resend = is_resending()}, round_};
  plan.placement = {plan.index, cursor_receive_, static_cast<u16>(reach)};
  plan.last = shape.draws_response() || plan.index + 1 == shape.packets;
  plan.end = plan.last ? cursor_psn_ + shape.packets : next_ + 1;
  plan.ack_request = begins_round || plan.last || plan.is_resend;

  plan.is_resend ? plan_resend(shape, plan) : plan_new(queue, shape, ack_interval, plan);
  if (plan.ack_request && offset_of(answer_due_) < offset_of(plan.end)) answer_due_ = plan.end;
  if (aim(queue)) plan.cursor_moved = true;
  return plan;
}

void SelectiveRequester::plan_new(SendQueueState& queue, RequestShape shape, u32 ack_interval,
                                  Plan& plan) {
  never_sent_ = plan.end;
  if (probing_ || (plan.index + 1) % ack_interval == 0 || offset_of(never_sent_) >= window_)
    plan.ack_request = true;
  if (!plan.last) return;
  queue.advance(shape);
  cursor_psn_ = never_sent_;
  if (shape.kind == RequestKind::kNeedsReceive) ++cursor_receive_;
  plan.cursor_moved = true;
}

/// A request that may not have arrived is repeated whole. Of one that has been executed, only the
/// responses that are lost are asked for.
void SelectiveRequester::plan_resend(RequestShape shape, Plan& plan) {
  const LossDetector::Run run = *next_resend();
  const bool is_probe = std::exchange(must_probe_, false);
  const bool lacks_responses = is_executed(plan.psn);
  if (lacks_responses) plan.end = unacknowledged_ + std::min(run.end, offset_of(plan.end));
  plan.is_repair = shape.draws_response() ? lacks_responses : !is_probe;
  (lacks_responses ? responses_ : requests_).on_resent(run.start, offset_of(plan.end));
}

std::optional<LossDetector::Run> SelectiveRequester::next_resend() const {
  if (must_probe_) return LossDetector::Run{0, 1};
  const auto responses = responses_.next_run(settled_);
  return responses ? responses : requests_.next_run(settled_);
}

/// Returns whether the packet that is about to be sent is the first of a new round.
bool SelectiveRequester::begin_round(Time now) {
  if (!must_probe_ &&
      (awaits_echo_ || requests_.is_repeating(settled_) || responses_.is_repeating(settled_))) {
    return false;
  }
  round_ = static_cast<u8>((round_ + 1) % wire::kRounds);
  round_began_ = now;
  awaits_echo_ = true;
  has_widened_ = false;
  requests_.begin_round(offset_of(never_sent_));
  responses_.begin_round(0);
  return true;
}

/// Chooses the next packet, and puts the cursor at its request. Returns whether the cursor has
/// moved.
bool SelectiveRequester::aim(SendQueueState& queue) {
  bool has_moved = false;
  while (true) {
    const auto resend = next_resend();
    next_ = resend ? unacknowledged_ + resend->start : never_sent_;
    if (seek_to_next(queue)) has_moved = true;
    if (!resend || must_probe_ || is_executed(next_) || next_ == cursor_psn_) return has_moved;
    const RequestShape shape = queue.at_cursor();
    if (!shape.draws_response()) return has_moved;
    // These PSNs of a READ are only its responses', and the request itself is accounted for.
    requests_.on_resent(resend->start, offset_of(cursor_psn_ + shape.packets));
  }
}

bool SelectiveRequester::seek_to_next(SendQueueState& queue) {
  const Ring<RequestShape>& requests = queue.in_flight();
  const bool is_there =
      queue.cursor_is_new()
          ? !is_resending()
          : static_cast<u16>(queue.cursor() - queue.completed()) < requests.size() &&
                next_ - cursor_psn_ < queue.at_cursor().packets;
  if (is_there) return false;

  cursor_psn_ = oldest_psn_;
  cursor_receive_ = oldest_receive_;
  u32 passed = 0;
  for (; passed < requests.size() && next_ - cursor_psn_ >= requests[passed].packets; ++passed) {
    cursor_psn_ = cursor_psn_ + requests[passed].packets;
    if (requests[passed].kind == RequestKind::kNeedsReceive) ++cursor_receive_;
  }
  return queue.seek(passed);
}

}  // namespace qedsim::transport
