// How ACKs, responses and timeouts change the requester of selective repeat.
#include "model/transport/selective/selective_requester.h"

namespace qedsim::transport {

Reaction SelectiveRequester::on_ack(SendQueueState& queue, const wire::TransportHeaders& headers,
                                    ByteView sack, RetryLimits limits, Time now) {
  const wire::Aeth& aeth = headers.aeth;
  const Psn psn{headers.bth.psn};
  const bool is_ack = aeth.kind == wire::AckKind::kAck;
  const Psn expected = is_ack ? psn + 1 : psn;
  Reaction reaction;
  if (headers.bth.repair) on_needless_resend();
  if (!is_named(aeth.kind) || offset_of(expected) > offset_of(never_sent_) ||
      (!is_ack && !is_outstanding(psn))) {
    return reaction;
  }

  const auto code = static_cast<wire::NakCode>(aeth.code);
  if (aeth.kind == wire::AckKind::kNak && code != wire::NakCode::kSequence &&
      (!is_executed(psn) || awaits_response(psn))) {
    fail_at(psn, status_of(code));
  }
  // Each ACK tells all that the responder knows, so one that has been overtaken adds nothing.
  if (!is_executed(expected)) {
    bool is_news = execute_until(queue, expected);
    if (!sack.empty()) {
      PsnBitmap arrived = PsnBitmap::decode(sack);
      if (arrived.extent() > never_sent_ - expected)
        arrived.assign(never_sent_ - expected, PsnBitmap::kBits, false);
      if (settled_.merge(arrived, offset_of(expected))) is_news = true;
      requests_.on_overtaken(settled_.extent());
    }
    if (is_news) on_progress(now);
    if (aeth.kind == wire::AckKind::kRnrNak) on_rnr_nak(headers, limits, reaction);
    // An ACK leaves only when the responder owes no more responses.
    responses_.on_overtaken(offset_of(expected));
    on_echo(headers.bth.round, is_ack ? PsnBitmap::kBits : 0, offset_of(expected), now);
  }
  conclude(queue, now, reaction);
  return reaction;
}

/// The responder has dropped the packet, even if it had reported its arrival. It keeps the later
/// ones.
void SelectiveRequester::on_rnr_nak(const wire::TransportHeaders& headers, RetryLimits limits,
                                    Reaction& reaction) {
  settled_.assign(offset_of(executed_), 1, false);
  if (is_refused_ && refused_in_ == headers.bth.round) return;  // It is a copy.
  is_refused_ = true;
  refused_in_ = headers.bth.round;
  silence_ = {};
  if (!may_retry_after_rnr(limits))
    return fail_at(executed_, hsi::RequesterStatus::kRnrRetryExceeded);
  reaction.rnr_delay = rnr_delay_of(headers.aeth.code);
  reaction.retried = true;
}

bool SelectiveRequester::awaits_response(Psn psn) const {
  return is_outstanding(psn) && offset_of(psn) < PsnBitmap::kBits && !has_response(psn);
}

Reaction SelectiveRequester::on_response(SendQueueState& queue, const wire::Bth& bth,
                                         hsi::RequesterStatus status, Time now) {
  const Psn psn{bth.psn};
  const bool is_awaited = awaits_response(psn);
  Reaction reaction;
  if (!is_awaited && bth.repair && backoff_ == 0) on_needless_resend();
  if (!is_outstanding(psn)) return reaction;
  if (status != hsi::RequesterStatus::kOk) fail_at(psn, status);

  const bool is_placed = is_awaited && status == hsi::RequesterStatus::kOk;
  const bool is_news = execute_until(queue, status == hsi::RequesterStatus::kOk ? psn + 1 : psn);
  if (is_placed) settled_.assign(offset_of(psn), 1, true);
  if (is_placed || is_news) on_progress(now);
  responses_.on_overtaken(offset_of(psn));
  on_echo(bth.round, 0, offset_of(psn), now);
  conclude(queue, now, reaction);
  return reaction;
}

void SelectiveRequester::forget_responses(Psn first, u32 count) {
  if (is_executed(first)) settled_.assign(offset_of(first), count, false);
}

/// Returns whether that is news. A request that draws responses is executed as a whole.
bool SelectiveRequester::execute_until(const SendQueueState& queue, Psn end) {
  if (offset_of(end) <= offset_of(executed_)) return false;
  Psn request_end = oldest_psn_;
  for (u32 i = 0; offset_of(executed_) < offset_of(end); ++i) {
    const RequestShape shape = queue.in_flight()[i];
    request_end = request_end + shape.packets;
    if (offset_of(request_end) <= offset_of(executed_)) continue;
    const u32 count = shape.draws_response() ? request_end - executed_
                                             : std::min(request_end - executed_, end - executed_);
    settled_.assign(offset_of(executed_), count, !shape.draws_response());
    executed_ = executed_ + count;
  }
  order_.on_progress(executed_);
  is_refused_ = false;
  return true;
}

void SelectiveRequester::fail_at(Psn psn, hsi::RequesterStatus status) {
  if (failure_ != hsi::RequesterStatus::kOk && offset_of(failed_) <= offset_of(psn)) return;
  failed_ = psn;
  failure_ = status;
}

void SelectiveRequester::on_progress(Time now) {
  progressed_ = now;
  silence_ = {};
  may_repeat_ = true;
  // The round has been timed, but an answer that overtook the others kept the timeout doubled.
  if (!awaits_echo_) backoff_ = 0;
}

void SelectiveRequester::on_echo(u8 round, u32 requests_end, u32 responses_end, Time now) {
  if (round != round_) return;
  if (std::exchange(awaits_echo_, false)) {
    path_.on_sample(now - round_began_);
    if (silence_ == Time{}) backoff_ = 0;
  }
  requests_.on_echo(requests_end, now);
  responses_.on_echo(responses_end, now);
}

void SelectiveRequester::on_needless_resend() {
  if (!std::exchange(has_widened_, true)) path_.on_needless_resend();
}

/// Completes what is done, finds what is lost, and chooses what to send next.
void SelectiveRequester::conclude(SendQueueState& queue, Time now, Reaction& reaction) {
  retire(queue, reaction);
  if (failure_ != hsi::RequesterStatus::kOk && failed_ - oldest_psn_ < queue.oldest().packets)
    reaction.failure = failure_;
  if (reaction.rnr_delay) must_probe_ = true;
  requests_.ignore_before(offset_of(executed_));
  for (LossDetector* detector : {&responses_, &requests_}) {
    if (detector->judge(settled_, now, path_, may_repeat_)) reaction.retried = true;
  }
  reaction.cursor_moved = aim(queue);
}

void SelectiveRequester::retire(SendQueueState& queue, Reaction& reaction) {
  const u32 done = std::min(settled_.next_clear(0), offset_of(executed_));
  if (done != 0) {
    // The response that a NAK has refused has come after all, so the NAK was for a copy.
    if (offset_of(failed_) < done) failure_ = hsi::RequesterStatus::kOk;
    must_probe_ = false;
    settled_.slide(done);
    requests_.slide(done);
    responses_.slide(done);
  }
  for (u32 left = done; !queue.is_drained();) {
    const RequestShape oldest = queue.oldest();
    const u32 rest = oldest.packets - (unacknowledged_ - oldest_psn_);
    if (left == 0 && rest != 0) break;
    if (rest <= left && oldest.kind == RequestKind::kNeedsReceive) ++oldest_receive_;
    acknowledge(queue, std::min(left, rest), reaction);
    left -= std::min(left, rest);
  }
  // Reordering can hide the echo, and the time until the next request is no round trip.
  if (unacknowledged_ == never_sent_) awaits_echo_ = false;
}

Time SelectiveRequester::timeout(const Patience& patience) const {
  const Time left = patience.ack_timeout * (patience.retry_count + 1) - silence_;
  const Time longest = std::clamp(left, Time{}, patience.ack_timeout);
  const i64 factor = i64{1} << backoff_;
  return path_.timeout() < longest / factor ? path_.timeout() * factor : longest;
}

Time SelectiveRequester::timeout_due(const Patience& patience, Time now) const {
  if (patience.ack_timeout == Time{} || must_probe_ || !awaits_answer()) return kForever;
  if (patience.departed) return std::max(progressed_, *patience.departed) + timeout(patience);
  // A departure rings no alarm, so this looks again, less often the longer the port holds it up.
  return now + std::min(std::max(now - patience.asked, path_.timeout()), patience.ack_timeout);
}

Time SelectiveRequester::alarm(const Patience& patience, Time now) const {
  const Time window = path_.reorder_window();
  return std::min({timeout_due(patience, now), requests_.due(window), responses_.due(window)});
}

/// A timeout sends one packet, whose echo shows what else is lost. If the path was only slow, that
/// is all that it costs.
Reaction SelectiveRequester::on_alarm(SendQueueState& queue, const Patience& patience, Time now) {
  constexpr u8 kMostBackoff = 40;
  Reaction reaction;
  if (has_timed_out(patience, now)) {
    silence_ += timeout(patience);
    if (silence_ >= patience.ack_timeout * (patience.retry_count + 1))
      fail_at(unacknowledged_, hsi::RequesterStatus::kRetryExceeded);
    if (backoff_ < kMostBackoff) ++backoff_;
    must_probe_ = may_repeat_ = reaction.retried = true;
  }
  conclude(queue, now, reaction);
  return reaction;
}

}  // namespace qedsim::transport
