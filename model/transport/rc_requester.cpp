#include "model/transport/rc_requester.h"

#include "model/transport/credits.h"

namespace qedsim::transport {

Time rnr_delay_of(u8 code) {
  // After 10 and 20 us, the delay grows by a half and by a third in turn. Code 0 acts as code 32.
  if (code == 1) return 10us;
  const u32 step = code == 0 ? 32 : code;
  return Time{step % 2 == 0 ? 20us : 30us} * (i64{1} << (step / 2 - 1));
}

hsi::RequesterStatus RcRequester::status_of(wire::NakCode code) {
  using enum hsi::RequesterStatus;
  switch (code) {
    case wire::NakCode::kInvalidRequest: return kRemoteInvalidRequest;
    case wire::NakCode::kRemoteAccess: return kRemoteAccessError;
    case wire::NakCode::kRemoteOperation: return kRemoteOperationError;
    default: return kBadResponse;
  }
}

void RcRequester::start_at(Psn first) {
  oldest_psn_ = cursor_psn_ = unacknowledged_ = next_ = never_sent_ = answer_due_ = first;
}

bool RcRequester::has_psns_and_credit(const SendQueueState& queue, RequestShape shape) const {
  const u32 in_flight = next_ - unacknowledged_;
  if (probing_ && in_flight != 0) return false;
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

void RcRequester::acknowledge(SendQueueState& queue, u32 packets, Reaction& reaction) {
  if (answer_due_ - unacknowledged_ < packets) answer_due_ = unacknowledged_ + packets;
  unacknowledged_ = unacknowledged_ + packets;
  rnr_retries_ = 0;
  probing_ = false;
  reaction.progressed = true;
  if (unacknowledged_ - oldest_psn_ == queue.oldest().packets) retire_oldest(queue);
}

void RcRequester::retire_oldest(SendQueueState& queue) {
  const RequestShape shape = queue.complete_oldest();
  oldest_psn_ = unacknowledged_;
  if (shape.draws_response()) --reads_;
  if (shape.kind == RequestKind::kNeedsReceive) --receives_needed_;
}

bool RcRequester::may_retry_after_rnr(RetryLimits limits) {
  constexpr u8 kUnlimited = 7;
  return limits.rnr == kUnlimited || rnr_retries_++ < limits.rnr;
}

}  // namespace qedsim::transport
