#include "model/transport/rc_requester.h"

#include "hal/hsi/limits.h"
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
  // After 10 and 20 us the table alternates steps of a half and a third; 0 stands for code 32.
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

bool RcRequester::post(u16 posted) {
  const auto queued = static_cast<u16>(posted - completed_);
  if (queued > hsi::kMaxWqes || queued < static_cast<u16>(posted_ - completed_)) return false;
  posted_ = posted;
  return true;
}

bool RcRequester::may_send(RequestShape shape, bool fenced, u8 max_reads) const {
  if (probing_ && next_ != unacknowledged_) return false;
  if (recovering_ && has_timed_out_ && next_ - unacknowledged_ >= kRetryWindow) return false;
  if (!cursor_is_new()) return shape.draws_response() || next_ - unacknowledged_ < Psn::kWindow;
  if (fenced && reads_ != 0) return false;
  if (shape.draws_response() && reads_ >= max_reads) return false;
  // Answers to earlier requests may bring credit. After the last, only a probe can (9.7.7.2.5).
  if (lacks_credit(shape) && !is_drained()) return false;
  const u32 needed = shape.draws_response() ? shape.packets : 1;
  return (next_ - unacknowledged_) + needed <= Psn::kWindow;
}

bool RcRequester::is_unchanged(const RequestsInFlight& requests, RequestShape shape) const {
  return cursor_is_new() || shape == requests[static_cast<u16>(cursor_ - completed_)];
}

void RcRequester::begin(RequestsInFlight& requests, RequestShape shape) {
  requests.push(shape);
  ++begun_;
  probing_ = lacks_credit(shape);
  if (shape.draws_response()) ++reads_;
  if (shape.kind != RequestKind::kNeedsReceive) return;
  ++receives_needed_;
  if (credits_ > 0) --credits_;
}

Reaction RcRequester::pass_local(RequestsInFlight& requests, RequestShape shape) {
  if (cursor_is_new()) begin(requests, shape);
  ++cursor_;
  cursor_position_ += shape.elements;
  Reaction reaction;
  retire_locals(requests, reaction);
  return reaction;
}

PacketPlan RcRequester::send(RequestsInFlight& requests, RequestShape shape, u32 ack_interval) {
  if (cursor_is_new()) begin(requests, shape);
  PacketPlan plan{.psn = next_, .index = next_ - cursor_psn_, .is_resend = next_ != never_sent_};
  plan.last = shape.draws_response() || plan.index + 1 == shape.packets;
  plan.ack_request = plan.last || probing_ || recovering_ || (plan.index + 1) % ack_interval == 0;

  plan.end = next_ = plan.last ? cursor_psn_ + shape.packets : next_ + 1;
  if (!plan.is_resend) never_sent_ = next_;
  if (plan.ack_request) answer_due_ = next_;
  if (plan.last) {
    ++cursor_;
    cursor_position_ += shape.elements;
    cursor_psn_ = next_;
  }
  return plan;
}

bool RcRequester::awaits_answer() const { return answer_due_ != unacknowledged_; }

bool RcRequester::is_outstanding(Psn psn) const {
  return psn - unacknowledged_ < never_sent_ - unacknowledged_;
}

Reaction RcRequester::on_ack(RequestsInFlight& requests, Psn psn, const wire::Aeth& aeth,
                             RetryLimits limits) {
  Reaction reaction;
  if (!is_outstanding(psn) || !is_named(aeth.kind)) return reaction;

  // A NAK acknowledges everything before its PSN (9.7.5.1.2).
  if (!acknowledge_until(requests, aeth.kind == wire::AckKind::kAck ? psn + 1 : psn, reaction)) {
    retry_once(limits, reaction);
  } else if (aeth.kind == wire::AckKind::kRnrNak) {
    back_off(aeth.code, limits, reaction);
  } else if (aeth.kind == wire::AckKind::kNak) {
    const auto code = static_cast<wire::NakCode>(aeth.code);
    if (code == wire::NakCode::kSequence) {
      retry_once(limits, reaction);
    } else {
      reaction.failure = status_of(code);
    }
  }
  return reaction;
}

void RcRequester::take_credits(const RequestsInFlight& requests, Psn psn, const wire::Aeth& aeth) {
  // Only the count in the latest ACK says how things stand with what is still outstanding.
  if (aeth.kind != wire::AckKind::kAck || psn + 1 != unacknowledged_) return;
  has_credit_count_ = aeth.code != wire::kNoCreditCount;
  credits_ = has_credit_count_ ? static_cast<i32>(credits_of(aeth.code)) - receives_needed_ : 0;
  // A message that is partly acknowledged has its WQE already.
  if (has_credit_count_ && unacknowledged_ != oldest_psn_ &&
      requests.front().kind == RequestKind::kNeedsReceive) {
    ++credits_;
  }
}

Reaction RcRequester::on_timeout(RetryLimits limits) {
  Reaction reaction;
  has_timed_out_ = true;
  retry(limits, reaction);
  return reaction;
}

Cycle RcRequester::longest_backoff(Cycle timeout) const {
  // It grows by half a timeout with each retry, until the whole wait is four timeouts.
  constexpr u8 kMostHalves = 6;
  return has_seen_gap_ ? timeout * std::min(retries_, kMostHalves) / 2 : 0;
}

Reaction RcRequester::on_read_response(RequestsInFlight& requests, Psn psn, RetryLimits limits,
                                       std::optional<u32>& index) {
  Reaction reaction;
  if (!is_outstanding(psn)) return reaction;
  if (!acknowledge_until(requests, psn, reaction)) {
    retry_once(limits, reaction);
  } else if (!requests.front().draws_response()) {
    reaction.failure = RequesterStatus::kBadResponse;
  } else {
    index = psn - oldest_psn_;
  }
  return reaction;
}

void RcRequester::accept_read_response(RequestsInFlight& requests, Reaction& reaction) {
  advance(requests, 1, reaction);
}

/// False if a READ is in the way: only its own responses complete it, so they were lost.
bool RcRequester::acknowledge_until(RequestsInFlight& requests, Psn end, Reaction& reaction) {
  while (unacknowledged_ != end) {
    if (requests.front().draws_response()) return false;
    const u32 left = requests.front().packets - (unacknowledged_ - oldest_psn_);
    advance(requests, std::min(left, end - unacknowledged_), reaction);
  }
  return true;
}

void RcRequester::advance(RequestsInFlight& requests, u32 packets, Reaction& reaction) {
  // An answer to an earlier attempt can cover packets that were about to be sent again.
  const bool overtakes_cursor = next_ - unacknowledged_ < packets;
  if (answer_due_ - unacknowledged_ < packets) answer_due_ = unacknowledged_ + packets;
  unacknowledged_ = unacknowledged_ + packets;
  retries_ = rnr_retries_ = 0;
  recovering_ = probing_ = has_seen_gap_ = false;
  reaction.progressed = true;

  if (unacknowledged_ - oldest_psn_ == requests.front().packets) retire_oldest(requests, reaction);
  if (overtakes_cursor) seek_to_unacknowledged(reaction);
  retire_locals(requests, reaction);
}

void RcRequester::retire_oldest(RequestsInFlight& requests, Reaction& reaction) {
  const RequestShape shape = requests.pop();
  if (++completed_ == posted_) has_timed_out_ = false;
  completed_position_ += shape.elements;
  oldest_psn_ = unacknowledged_;
  if (shape.draws_response()) --reads_;
  if (shape.kind == RequestKind::kNeedsReceive) --receives_needed_;
  reaction.report = reaction.report || shape.signalled != 0;
}

void RcRequester::retire_locals(RequestsInFlight& requests, Reaction& reaction) {
  while (!is_drained() && requests.front().kind == RequestKind::kLocal) {
    // After going back, the cursor may not have passed it again yet.
    const bool at_cursor = cursor_ == completed_;
    retire_oldest(requests, reaction);
    if (at_cursor) seek_to_unacknowledged(reaction);
  }
}

void RcRequester::seek_to_unacknowledged(Reaction& reaction) {
  reaction.cursor_moved = reaction.cursor_moved || cursor_ != completed_;
  cursor_ = completed_;
  cursor_position_ = completed_position_;
  cursor_psn_ = oldest_psn_;
  next_ = answer_due_ = unacknowledged_;
}

void RcRequester::retry(RetryLimits limits, Reaction& reaction) {
  if (retries_ >= limits.transport) {
    reaction.failure = RequesterStatus::kRetryExceeded;
    return;
  }
  ++retries_;
  recovering_ = true;
  reaction.retried = true;
  seek_to_unacknowledged(reaction);
}

/// One loss is followed by many answers out of sequence, which must not each use up a retry.
void RcRequester::retry_once(RetryLimits limits, Reaction& reaction) {
  has_seen_gap_ = true;
  if (!recovering_) retry(limits, reaction);
}

void RcRequester::back_off(u8 timer, RetryLimits limits, Reaction& reaction) {
  if (limits.rnr != kUnlimitedRnrRetries && rnr_retries_++ >= limits.rnr) {
    reaction.failure = RequesterStatus::kRnrRetryExceeded;
    return;
  }
  retries_ = 0;  // The responder is evidently there.
  reaction.rnr_delay = rnr_delay_of(timer);
  reaction.retried = true;
  seek_to_unacknowledged(reaction);
}

}  // namespace qedsim::transport
