#include "sim/checkers/wire/responder_rules.h"

namespace qedsim::wire_rules {
namespace {

using Kind = Answer::Kind;

/// A request that goes unanswered once or twice may have been dropped inside the responder.
constexpr u32 kDeliveriesToAnswer = 3;

std::string_view title_of(const Answer& answer) {
  switch (answer.kind) {
    case Kind::kAck: return "the ACK";
    case Kind::kResponse: return answer.packet.name();
    case Kind::kSequenceNak: return "the sequence NAK";
    case Kind::kRnrNak: return "the RNR NAK";
    default: return "the NAK";
  }
}

}  // namespace

ResponderRules::ResponderRules(Flow& flow, bool is_new_qp) : flow_(flow) {
  if (is_new_qp) offset_ = {0, 0, flow.log.counted_from()};
}

void ResponderRules::on_request(const Packet& request) {
  const LongPsn psn = flow_.log.place(request.headers.bth.psn);
  const bool needs_response = request.headers.traits().draws_response();
  if (!wire::is_reliable_connection(request.headers.bth.service) || psn >= flow_.log.frontier() ||
      !(needs_response || request.headers.bth.ack_request)) {
    return;
  }
  if (!owed_) owed_ = {psn, needs_response, 0};
  if (owed_->psn != psn) return;
  ++owed_->deliveries;
  owed_->last = request.stamp;
}

void ResponderRules::settle(const Answer& answer) {
  if (!owed_) return;
  const bool is_answered = owed_->needs_response
                               ? answer.kind == Kind::kResponse
                               : answer.psn >= owed_->psn || answer.psn >= flow_.acknowledged;
  if (is_answered || answer.is_nak()) owed_.reset();
}

void ResponderRules::check_unanswered(i64 nanoseconds, Violations& found) {
  if (!owed_ || flow_.has_ended || owed_->deliveries < kDeliveriesToAnswer ||
      owed_->last.nanoseconds >= nanoseconds) {
    return;
  }
  found.push_back(violation(owed_->last, Rule::kUnanswered,
                            "PSN {}{} has arrived {} times, and has had no {}", on_wire(owed_->psn),
                            owed_->psn < flow_.acknowledged ? ", a duplicate," : "",
                            owed_->deliveries, owed_->needs_response ? "response" : "ACK"));
  owed_.reset();
}

/// A capture that has missed other requests may have missed the one that caused a NAK.
void ResponderRules::finish(Violations& found) const {
  if (flow_.log.skipped() == 0) std::ranges::copy(causeless_naks_, std::back_inserter(found));
}

bool ResponderRules::on_answer(const Answer& answer, Violations& found) {
  if (answer.kind == Kind::kResponse) flow_.log.learn_mtu(answer.packet, found);
  settle(answer);
  if (!check_arrival(answer, found)) return false;
  check_service(answer, found);
  check_claim(answer, found);
  if (answer.is_nak()) check_nak(answer, found);
  if (answer.kind == Kind::kResponse) check_response(answer, found);
  check_msn(answer, found);
  return true;
}

Violation ResponderRules::unfounded(const Answer& answer) const {
  const RequestLog& log = flow_.log;
  Rule rule = answer.claims() > log.end() ? Rule::kAckUnsent : Rule::kAckGap;
  if (answer.is_nak()) rule = Rule::kNakPsn;
  return violation(answer.packet.stamp, rule, "{} has PSN {}, but PSN {} has not arrived",
                   title_of(answer), on_wire(answer.psn), on_wire(log.frontier()));
}

/// Returns whether the requests that the answer claims have arrived, or may be taken to have.
bool ResponderRules::check_arrival(const Answer& answer, Violations& found) {
  RequestLog& log = flow_.log;
  // A responder may report its credits before any request, with the PSN before the first.
  if (flow_.is_whole && flow_.responder_port != nullptr && answer.acknowledges() < log.first()) {
    found.push_back(violation(answer.packet.stamp,
                              answer.is_nak() ? Rule::kNakPsn : Rule::kAckUnsent,
                              "{} has PSN {}, but the connection starts at PSN {}",
                              title_of(answer), on_wire(answer.psn), on_wire(log.first())));
    return false;
  }
  if (answer.claims() <= log.frontier()) return true;
  if (log.awaits_mtu()) return false;
  if (flow_.responder_port != nullptr || completes_no_message(answer)) {
    found.push_back(unfounded(answer));
    return false;
  }
  if (!claim_ || claim_->psn < answer.claims()) claim_ = {answer.claims(), unfounded(answer)};
  if (answer.claims() > log.end()) return false;
  log.skip_to(answer.claims(), found);
  return true;
}

/// Had the capture missed the requests that this ACK claims, the MSN would count their message.
bool ResponderRules::completes_no_message(const Answer& answer) const {
  const RequestLog& log = flow_.log;
  if (answer.kind != Kind::kAck || !flow_.is_whole || log.frontier() != log.end() ||
      !log.is_between_messages() || !offset_ || offset_->counted_from != log.counted_from()) {
    return false;
  }
  const i64 seen = static_cast<i64>(*log.messages_before(log.frontier())) + offset_->least;
  return unwrap(answer.packet.headers.aeth.msn, seen) <= seen;
}

/// A claim is refuted by a lower ACK, for a request that came only after the claim.
void ResponderRules::check_claim(const Answer& answer, Violations& found) {
  if (!claim_ || answer.kind != Kind::kAck || answer.claims() >= claim_->psn) return;
  const RequestLog::Entry* request = flow_.log.at(answer.psn);
  if (request == nullptr || request->second.stamp.number < claim_->violation.frame.number) return;
  found.push_back(std::move(claim_->violation));
  claim_.reset();
}

void ResponderRules::check_service(const Answer& answer, Violations& found) const {
  const RequestLog::Entry* request = flow_.log.at(answer.psn);
  const wire::Service service = answer.packet.headers.bth.service;
  if (request == nullptr || request->second.xrc_srq.has_value() == (service == wire::Service::kXrc))
    return;
  found.push_back(violation(
      answer.packet.stamp, Rule::kResponseOpcode,
      "{} with PSN {} has the service {}, but the request of frame {} has not", title_of(answer),
      on_wire(answer.psn), name_of(service), request->second.stamp.number));
}

void ResponderRules::check_nak(const Answer& answer, Violations& found) {
  if (answer.kind == Kind::kFatalNak) return;
  const Stamp stamp = answer.packet.stamp;
  const bool is_at_port = flow_.responder_port != nullptr;
  if (is_at_port && answer.psn < flow_.acknowledged && answer.psn >= flow_.log.first()) {
    found.push_back(violation(stamp, Rule::kNakPsn,
                              "{} has PSN {}, but PSN {} has been acknowledged", title_of(answer),
                              on_wire(answer.psn), on_wire(flow_.acknowledged - 1)));
    return;
  }
  if (answer.kind != Kind::kSequenceNak) return;
  // The capture may lack the cause if that was a late packet of the QP's connection before.
  const bool would_show_cause = is_at_port || (flow_.is_whole && !flow_.is_qp_reused);
  if (would_show_cause && flow_.log.after(answer.psn) == nullptr) {
    Violations& findings = is_at_port ? found : causeless_naks_;
    findings.push_back(violation(stamp, Rule::kNakCause,
                                 "the sequence NAK has PSN {}, but no later PSN has arrived",
                                 on_wire(answer.psn)));
    return;
  }
  if (naks_ == 0 || nak_psn_ != answer.psn) {
    nak_psn_ = answer.psn;
    naks_ = 0;
    first_nak_frame_ = stamp.number;
  }
  // Each arrival of the missing PSN allows another NAK, since it may have been refused with RNR.
  const RequestLog::Entry* missing = flow_.log.at(answer.psn);
  if (++naks_ > 1 + (missing != nullptr ? missing->second.copies : 0) && is_at_port) {
    found.push_back(violation(stamp, Rule::kNakRepeated,
                              "the gap at PSN {} already had its NAK in frame {}",
                              on_wire(answer.psn), first_nak_frame_));
  }
}

void ResponderRules::check_response(const Answer& answer, Violations& found) const {
  using wire::Message;
  const RequestLog::Entry* entry = flow_.log.at(answer.psn);
  if (entry == nullptr) return;
  const RequestLog::Request& request = entry->second;
  const Message asked = request.traits().message;
  const wire::Operation operation = answer.packet.headers.bth.operation;
  const bool is_atomic_ack = operation == wire::Operation::kAtomicAcknowledge;
  if (asked == Message::kRead && !is_atomic_ack) return check_read_response(answer, *entry, found);
  // FLUSH and ATOMIC WRITE are answered as a READ of no bytes is.
  const bool is_empty_read =
      operation == wire::Operation::kRdmaReadResponseOnly && answer.packet.payload.empty();
  if (asked == Message::kAtomic ? is_atomic_ack
                                : request.traits().draws_response() && is_empty_read)
    return;
  found.push_back(violation(answer.packet.stamp, Rule::kResponseOpcode,
                            "{} with PSN {} answers the {} of frame {}", answer.packet.name(),
                            on_wire(answer.psn), name_of(request.operation), request.stamp.number));
}

void ResponderRules::check_read_response(const Answer& answer, const RequestLog::Entry& read,
                                         Violations& found) const {
  const auto& [start, request] = read;
  const wire::OperationTraits traits = answer.packet.headers.traits();
  // The answer to a part of the READ can be an Only packet, which does not tell the MTU.
  if (!flow_.log.mtu() && answer.packet.headers.bth.repair) return;
  const i64 index = answer.psn - start;
  const i64 packets = request.end - start;
  const i64 mtu = flow_.log.mtu().value_or(kGreatestMtu);
  // A READ that starts before the count may itself be the rest of an earlier one.
  const bool is_original = start > flow_.log.counted_from() || flow_.is_whole;
  // The log may lack the request for a repair, but its responses say what they are.
  const bool may_be_part = request.is_reissued || answer.packet.headers.bth.repair;
  const bool is_wrong_start =
      is_original && (index == 0 ? !traits.first : traits.first && !may_be_part);
  const bool is_wrong_end = index + 1 == packets ? !traits.last : traits.last && !may_be_part;
  const i64 bytes = std::min(mtu, request.reth.length - index * mtu);
  if (answer.packet.payload_bytes() != bytes) {
    found.push_back(
        violation(answer.packet.stamp, Rule::kReadLength,
                  "{} with PSN {} carries {} bytes, but the READ of frame {} asks for {} "
                  "there",
                  answer.packet.name(), on_wire(answer.psn), answer.packet.payload_bytes(),
                  request.stamp.number, bytes));
  } else if (is_wrong_start || is_wrong_end) {
    found.push_back(violation(answer.packet.stamp, Rule::kResponseOpcode,
                              "{} with PSN {} is packet {} of {} for the READ of frame {}",
                              answer.packet.name(), on_wire(answer.psn), index + 1, packets,
                              request.stamp.number));
  }
}

/// The MSN counts at least the messages that the answer acknowledges, and at most those that have
/// arrived. A response need not count its own request.
void ResponderRules::check_msn(const Answer& answer, Violations& found) {
  const RequestLog& log = flow_.log;
  const bool is_ack = answer.kind == Kind::kAck;
  const auto before = log.messages_before(is_ack ? answer.psn + 1 : answer.psn);
  if (!answer.packet.headers.traits().has_aeth() || !before) return;
  const u32 msn = answer.packet.headers.aeth.msn;
  const auto fewest = static_cast<i64>(*before);
  const auto arrived = static_cast<i64>(*log.messages_before(log.frontier()));
  // A replayed response has the responder's present MSN, which may count requests from before the
  // capture.
  const bool has_all_arrivals =
      !log.awaits_mtu() && (flow_.responder_port != nullptr ||
                            (log.frontier() == log.end() && (flow_.is_whole || is_ack)));
  if (offset_ && offset_->counted_from != log.counted_from()) offset_.reset();
  const i64 value = unwrap(msn, fewest + (offset_ ? offset_->most : 0));
  constexpr i64 kUnbounded = i64{1} << 40;
  const Offset own{has_all_arrivals ? value - arrived : -kUnbounded, value - fewest,
                   log.counted_from()};
  // An MSN that counts just the messages in the log shows that none came before them. With
  // selective repeat these may be repairs, and later ones may have passed before the capture.
  if (!offset_ && is_ack && own.most == 0 && fewest != 0 && log.counted_from() == log.first() &&
      !answer.packet.headers.bth.is_selective()) {
    flow_.is_whole = true;
  }
  const Offset known = offset_.value_or(own);
  offset_ = {std::max(known.least, own.least), std::min(known.most, own.most), own.counted_from};

  const auto report = [&](std::string_view reason, i64 bound) {
    found.push_back(violation(answer.packet.stamp, Rule::kMsn,
                              "{} with PSN {} has MSN {}, but {} {}", title_of(answer),
                              on_wire(answer.psn), msn, reason, on_wire(bound)));
    offset_ = own;
  };
  if (own.most < known.least) {
    report("the messages that it acknowledges make it at least", fewest + known.least);
  } else if (own.least > known.most) {
    report("the messages that have arrived make it at most", arrived + known.most);
  } else if (is_ack && flow_.responder_port != nullptr && last_ack_msn_ &&
             answer.acknowledges() >= flow_.acknowledged && value < unwrap(*last_ack_msn_, value)) {
    report("the ACK before it had MSN", *last_ack_msn_);
  }
  if (is_ack) last_ack_msn_ = msn;
}

}  // namespace qedsim::wire_rules
