// The requester of selective repeat: it places responses in any order, and runs its timer for
// `SelectiveRequester`.
#include "hal/hsi/request_traits.h"
#include "model/nic/roce/requester.h"

namespace qedsim::nic {

using hsi::RequesterStatus;

Progress Requester::send_selectively(const Turn& turn) {
  transport::SelectiveRequester& rc = qp_->rc.selective();
  const hsi::SendRequest& request = sq.request();
  const transport::RequestShape shape = qp_->shape;
  const u16 number = sq.state().cursor();
  const wire::Reth range{request.remote.address, request.remote.key, request.head.length};
  auto plan = rc.send(sq.state(), shape, hsi::traits_of(request.type()), range,
                      *params_.ack_interval, local_time());

  wire::TransportHeaders headers = headers_for(plan);
  headers.bth.mark_selective(plan.round, plan.is_repair);
  headers.placement = plan.placement;
  if (request.type() == hsi::RequestType::kRead) {
    const u64 asked = u64{plan.end - plan.psn} * mtu();
    headers.reth.length = static_cast<u32>(std::min<u64>(headers.reth.length, asked));
  } else {
    headers.reth = range;
  }
  if (plan.ack_request) on_chip().asked = now();
  if (plan.is_repair && shape.draws_response()) {
    // The responder counts the responses as resent.
    plan.is_resend = false;
    ++counters_.repair_requests;
  }
  send_packet(headers, plan, number);

  if (plan.cursor_moved) sq.forget_request();
  const bool goes_on =
      !plan.cursor_moved && has_room(turn, mtu()) && rc.may_send(sq.state(), shape);
  return goes_on ? continue_next_cycle() : Progress::kDone;
}

Progress Requester::take_selective_response(const Arrival& packet) {
  transport::SelectiveRequester& rc = qp_->rc.selective();
  const transport::Psn psn{packet.headers.bth.psn};
  std::optional status = RequesterStatus::kOk;
  if (rc.awaits_response(psn)) {
    status = place_selectively(packet);
    if (!status) return Progress::kBlocked;
  } else {
    ++counters_.stale_responses;
    ++totals().silent_drops;
  }
  react(rc.on_response(sq.state(), packet.headers.bth, *status, local_time()));
  return Progress::kDone;
}

/// Empty until `key_table` has answered.
std::optional<RequesterStatus> Requester::place_selectively(const Arrival& packet) {
  const transport::Psn psn{packet.headers.bth.psn};
  Ring<Read>& reads = on_chip().reads;
  u32 number = 0;
  while (number < reads.size() && psn - reads[number].first_psn >= responses_of(reads[number]))
    ++number;
  if (number == reads.size()) return RequesterStatus::kBadResponse;

  Read& read = reads[number];
  const u32 index = psn - read.first_psn;
  if (!has_right_payload(read, packet, index)) return RequesterStatus::kBadResponse;
  const std::optional status = sq.check_sink(read.sink, read.placed + 1 == responses_of(read));
  if (status != RequesterStatus::kOk) return status;
  if (!yields_to_later_read(number, index)) write_response(read, packet, index);
  count_responses(read, read.placed + 1);
  return status;
}

/// An atomic counts against the ORD until it completes, since the responder keeps only so many
/// results.
void Requester::count_responses(Read& read, u32 placed) {
  if (!read.is_atomic) {
    if (read.placed == responses_of(read)) --on_chip().answered_reads;
    if (placed == responses_of(read)) ++on_chip().answered_reads;
  }
  read.placed = placed;
}

u32 Requester::selective_max_reads() {
  constexpr u32 kMostAnswered = 3 * hsi::kMaxOutboundReads;
  // The responses of an earlier READ could find their key gone, so this one goes alone.
  if (sq.request().head.control.read_invalidate) return 1;
  return attributes().max_reads + std::min(on_chip().answered_reads, kMostAnswered);
}

/// Where READs share a buffer, the last one's data must stay. Returns whether a later READ has
/// already brought just these bytes. Any other that overlaps loses its responses, and asks again.
bool Requester::yields_to_later_read(u32 number, u32 index) {
  transport::SelectiveRequester& rc = qp_->rc.selective();
  Ring<Read>& reads = on_chip().reads;
  const hsi::SgeList& sink = reads[number].sink.sges;
  const auto is_same = [](const hsi::Sge& one, const hsi::Sge& other) {
    return std::tie(one.address, one.length, one.key) ==
           std::tie(other.address, other.length, other.key);
  };
  const auto has_same_sink = [&](const Read& later) {
    return std::ranges::equal(sink.view(), later.sink.sges.view(), is_same);
  };
  for (u32 i = number + 1; i < reads.size(); ++i) {
    if (reads[i].placed != 0 && has_same_sink(reads[i]) &&
        rc.has_response(reads[i].first_psn + index))
      return true;
  }
  for (u32 i = number + 1; i < reads.size(); ++i) {
    Read& later = reads[i];
    if (later.placed == 0 || !transport::overlap(sink, later.sink.sges) || has_same_sink(later))
      continue;
    rc.forget_responses(later.first_psn, responses_of(later));
    count_responses(later, 0);
  }
  return false;
}

transport::SelectiveRequester::Patience Requester::patience() {
  const std::optional<Cycle> departed = on_chip().wait.departure_of(on_chip().asked);
  return {attributes().ack_timeout_ms * 1ms, attributes().retry_count,
          clock().time_of(on_chip().asked),
          departed ? std::optional(clock().time_of(*departed)) : std::nullopt};
}

Cycle Requester::selective_deadline() {
  const Time alarm = qp_->rc.selective().alarm(patience(), local_time());
  return alarm == kForever ? 0 : clock().cycle_at(alarm);
}

void Requester::on_selective_alarm() {
  // Nothing is sent again after that, and the earlier requests have had their time.
  if (qp_->payload_failure != RequesterStatus::kOk) return fail(qp_->payload_failure);
  transport::SelectiveRequester& rc = qp_->rc.selective();
  if (rc.has_timed_out(patience(), local_time())) {
    ++counters_.timeouts;
    log(LogLevel::kInfo, object(), "has had no answer for PSN {}", rc.unacknowledged_psn().value);
  }
  react(rc.on_alarm(sq.state(), patience(), local_time()));
}

}  // namespace qedsim::nic
