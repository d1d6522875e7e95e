#include "sim/checkers/wire/flow_judge.h"

#include "sim/checkers/wire/selective_rules.h"

namespace qedsim::wire_rules {
namespace {

/// A PSN that is this far from all others of its flow belongs to another connection.
constexpr i64 kFarPsns = 1 << 16;

bool is_repair(const Packet& request) {
  return request.headers.bth.is_selective() && request.headers.bth.repair;
}

}  // namespace

FlowJudge::FlowJudge(Flow flow, bool is_announced, bool is_new_qp)
    : flow_(std::move(flow)), is_announced_(is_announced), responder_(flow_, is_new_qp) {}

bool FlowJudge::is_from_new_connection(const Packet& request) const {
  const RequestLog& log = flow_.log;
  const bool is_far = !log.is_near(request.headers.bth.psn, kFarPsns);
  if (is_announced_ && !flow_.has_ended) {
    return is_far && flow_.requester_port == nullptr && flow_.responder_port == nullptr;
  }
  if (is_repair(request)) return is_far;
  // Programs often start each connection at the same PSN.
  const LongPsn psn = log.place(request.headers.bth.psn);
  if (is_far || (psn == log.first() && !log.empty() && log.at(psn) == nullptr)) return true;
  if (request.headers.traits().first && psn != log.end() && log.at(psn) == nullptr &&
      (!log.suits_mtu(request) || (psn < log.first() && flow_.acknowledged > log.first()))) {
    return true;
  }
  const auto difference = log.difference(request);
  if (!difference) return false;
  if (flow_.has_ended || psn < flow_.acknowledged) return true;
  // With no answers, nothing tells whether the connection before had finished.
  return !has_answers_ && (!difference->is_only_in_payload || psn <= log.first() || is_from_start_);
}

void FlowJudge::on_request(const Packet& request, Findings& found) {
  RequestLog& log = flow_.log;
  const LongPsn psn = log.place(request.headers.bth.psn);
  // It asks for a part of a request that the capture has missed, and does not tell which part.
  if (is_repair(request) && request.headers.traits().draws_response() && log.at(psn) == nullptr)
    return;
  const bool is_at_port = flow_.requester_port != nullptr;
  if (psn <= log.first() && !log.empty()) is_from_start_ = true;
  if (psn >= log.end()) is_from_start_ = false;
  if (is_at_port && flow_.is_qp_reused && !log.is_near(on_wire(psn), kFarPsns)) return;
  if (is_at_port && is_announced_ && psn < log.first()) {
    found.of_requester.push_back(violation(request.stamp, Rule::kPsnSequence,
                                           "{} has PSN {}, but the connection starts at PSN {}",
                                           request.name(), on_wire(psn), on_wire(log.first())));
    return;
  }
  // Once the ACK has arrived, the program may change the buffer under a resend that is under way.
  // Selective repeat often has one under way, since it resends what may only be late.
  if (psn >= flow_.acknowledged || !(is_at_port || request.headers.bth.is_selective())) {
    if (auto difference = log.difference(request)) {
      found.of_requester.push_back(
          {request.stamp, Rule::kResendDiffers, std::move(difference->text)});
    }
  }
  if (request.headers.bth.is_selective()) {
    check_window(flow_, request, found.of_requester);
  } else if (is_at_port) {
    recovery_.on_request(request, found.of_requester);
  }
  log.add(request, found.of_requester);
  // Selective repeat tries again within microseconds, so its duplicates show no neglect.
  if (!request.headers.bth.is_selective()) responder_.on_request(request);
  log.forget_before(flow_.acknowledged, found.of_requester);
}

bool FlowJudge::on_answer(const Packet& packet, Findings& found) {
  const bool is_exact = is_announced_ && flow_.responder_port != nullptr && !flow_.is_qp_reused;
  if (!is_exact && !flow_.log.is_near(packet.headers.bth.psn, kFarPsns)) return false;
  has_answers_ = true;
  const Answer answer(packet, flow_.log);
  Violations all;
  const bool fits = responder_.on_answer(answer, all);
  const bool is_judged = fits || !all.empty();
  // An answer can let the log pass a hole, and so reveal a fault in the requests behind it.
  for (Violation& one : all) {
    const bool is_request = one.rule == Rule::kOpcodeSequence || one.rule == Rule::kWriteLength;
    (is_request ? found.of_requester : found.of_responder).push_back(std::move(one));
  }
  if (answer.kind == Answer::Kind::kFatalNak) end();
  if (!fits) return is_judged;
  flow_.acknowledged = std::max(flow_.acknowledged, answer.acknowledges());
  if (packet.headers.bth.is_selective()) {
    check_sack(flow_, answer, found.of_responder);
  } else if (flow_.requester_port != nullptr) {
    recovery_.on_answer(answer);
  }
  return true;
}

void FlowJudge::finish(Findings& found, Findings& of_answers) {
  flow_.log.skip_to(flow_.log.end(), found.of_requester);
  responder_.finish(of_answers.of_responder);
}

void FlowJudge::check_overdue(i64 nanoseconds, bool has_capture_ended, Findings& found) {
  if (flow_.requester_port != nullptr && (has_capture_ended || !flow_.requester_port->is_live)) {
    recovery_.check_overdue(nanoseconds, has_capture_ended, found.of_requester);
  }
  if (flow_.responder_port != nullptr && !flow_.responder_port->is_live && is_announced_) {
    responder_.check_unanswered(nanoseconds, found.of_responder);
  }
}

}  // namespace qedsim::wire_rules
