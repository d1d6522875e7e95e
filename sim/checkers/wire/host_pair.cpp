#include "sim/checkers/wire/host_pair.h"

#include "hal/hsi/limits.h"

namespace qedsim::wire_rules {
namespace {

/// Two flows whose PSNs come this close could be taken for each other, since so many packets may
/// have been under way when the capture began.
constexpr i64 kRivalPsns = 4096;

void append(Violations& to, Violations& from) {
  std::ranges::move(from, std::back_inserter(to));
  from.clear();
}

void append(FlowJudge::Findings& to, FlowJudge::Findings& from) {
  append(to.of_requester, from.of_requester);
  append(to.of_responder, from.of_responder);
}

/// The affinity of ports that name both QPs.
constexpr int kCertain = 2;

bool is_qed_qp(u32 qp) { return (qp & ~u32{0xffff}) == hsi::kQpNumberPrefix; }

/// A qed NIC's UDP source port ends in the index of the sending QP.
bool is_port_of(std::optional<u16> port, u32 qp) {
  constexpr u16 kFirstDynamicPort = 0xc000;
  return is_qed_qp(qp) && port == (kFirstDynamicPort | hsi::qp_index_of(static_cast<u16>(qp)));
}

}  // namespace

HostPair::Tracked& HostPair::open(u32 responder_qp, Flow flow, bool is_announced, bool is_new_qp,
                                  Findings& found) {
  std::unique_ptr<Tracked>& slot = by_responder_[responder_qp];
  if (slot) {
    flow.is_qp_reused = true;
    close(*slot, found);
    std::erase_if(by_requester_, [&](const auto& entry) { return entry.second == slot.get(); });
  }
  flow.requester_port = requester_port_;
  flow.responder_port = responder_port_;
  flow.is_whole = is_announced;
  slot = std::make_unique<Tracked>(responder_qp, std::move(flow), is_announced, is_new_qp);
  return *slot;
}

void HostPair::close(Tracked& tracked, Findings& found) {
  tracked.judge.finish(found, tracked.judge.is_announced() ? found : tracked.held);
  missing_psns_ += tracked.judge.flow().log.skipped();
  const bool has_held = !tracked.held.of_requester.empty() || !tracked.held.of_responder.empty();
  if ((has_held || !tracked.judge.is_announced()) &&
      (has_rival(tracked) || has_rival_answers(tracked))) {
    if (!tracked.judge.is_announced()) unpaired_answers_ += tracked.answers;
  } else {
    append(found, tracked.held);
  }
}

void HostPair::announce(u32 requester_qp, u32 responder_qp, u32 first_psn, u32 mtu,
                        bool is_new_qp) {
  if (const auto known = by_responder_.find(responder_qp); known != by_responder_.end()) {
    // Both the CM and our own NIC may announce one connection.
    const Tracked& tracked = *known->second;
    if (tracked.requester_qp == requester_qp && !tracked.judge.has_answers() &&
        !tracked.judge.flow().has_ended && on_wire(tracked.judge.flow().log.first()) == first_psn) {
      return;
    }
    // A peer with a fixed QP may carry its MSN over from the connection before.
    is_new_qp = is_new_qp || !tracked.judge.has_answers();
  } else {
    is_new_qp = true;
  }
  Tracked& tracked = open(responder_qp, {{first_psn, mtu}}, true, is_new_qp, replaced_);
  if (const auto old = by_requester_.find(requester_qp); old != by_requester_.end()) {
    old->second->judge.end();
  }
  tracked.requester_qp = requester_qp;
  by_requester_[requester_qp] = &tracked;
}

std::optional<u32> HostPair::disconnect(u32 responder_qp) {
  const auto known = by_responder_.find(responder_qp);
  if (known == by_responder_.end()) return std::nullopt;
  known->second->judge.end();
  return known->second->requester_qp;
}

void HostPair::on_request(const Packet& request, Findings& found) {
  append(found, replaced_);
  const wire::Bth& bth = request.headers.bth;
  const auto known = by_responder_.find(bth.destination_qp);
  const bool is_new =
      known == by_responder_.end() || known->second->judge.is_from_new_connection(request);
  Tracked& tracked =
      is_new ? open(bth.destination_qp, {{bth.psn, {}}}, false, false, found) : *known->second;
  if (tracked.first_request.number == 0) tracked.first_request = request.stamp;
  tracked.request_port = request.source_port;
  Findings own;
  tracked.judge.on_request(request, own);
  for (Violation& one : own.of_requester) {
    // These rules also rest on the answers.
    const bool is_inferred = !tracked.judge.is_announced() &&
                             (one.rule == Rule::kGoBack || one.rule == Rule::kPsnSequence);
    (is_inferred ? tracked.held : found).of_requester.push_back(std::move(one));
  }
}

void HostPair::on_answer(const Packet& answer, Findings& found) {
  const auto known = by_requester_.find(answer.headers.bth.destination_qp);
  const bool is_paired = known != by_requester_.end() && !is_from_other_qp(*known->second, answer);
  Tracked* tracked = is_paired ? known->second : pair(answer);
  if (tracked == nullptr) {
    check_stray(answer, found);
    strays_[answer.headers.bth.destination_qp] = answer.headers.bth.psn;
    ++unpaired_answers_;
    return;
  }
  Findings& findings = tracked->judge.is_announced() ? found : tracked->held;
  ++(tracked->judge.on_answer(answer, findings) ? tracked->answers : unpaired_answers_);
}

/// Whether the ports show that the requester's QP number has gone to a connection with another QP.
bool HostPair::is_from_other_qp(const Tracked& tracked, const Packet& answer) {
  return is_port_of(tracked.answer_port, tracked.responder_qp) &&
         answer.source_port != tracked.answer_port;
}

/// Says how well the UDP source ports of a flow and of an answer suit each other. It is negative if
/// they rule each other out.
int HostPair::affinity(const Tracked& tracked, u32 requester_qp, std::optional<u16> answer_port) {
  if (is_port_of(tracked.request_port, requester_qp) &&
      is_port_of(answer_port, tracked.responder_qp)) {
    return kCertain;
  }
  if (answer_port && is_qed_qp(requester_qp) && is_qed_qp(tracked.responder_qp)) return -1;
  return tracked.request_port == answer_port ? 1 : 0;
}

HostPair::Tracked* HostPair::pair(const Packet& answer) {
  const wire::Bth& bth = answer.headers.bth;
  if (ambiguous_.contains(bth.destination_qp)) return nullptr;
  Tracked* best = nullptr;
  int best_affinity = -1;
  for (const auto& [qp, tracked] : by_responder_) {
    const RequestLog& log = tracked->judge.flow().log;
    // At the responder's port every request was seen, so even an ACK of none of them has a flow.
    if (tracked->requester_qp || !log.is_near(bth.psn, responder_port_ != nullptr ? kRivalPsns : 0))
      continue;
    const int own = affinity(*tracked, bth.destination_qp, answer.source_port);
    if (own <= best_affinity) continue;
    best = tracked.get();
    best_affinity = own;
  }
  if (best == nullptr) return nullptr;
  best->requester_qp = bth.destination_qp;
  best->answer_port = answer.source_port;
  if (has_rival(*best)) {
    best->requester_qp.reset();
    ambiguous_.insert(bth.destination_qp);
    return nullptr;
  }
  strays_.erase(bth.destination_qp);
  return by_requester_[bth.destination_qp] = best;
}

/// Whether the answers that were given to this flow could as well belong to another.
bool HostPair::has_rival(const Tracked& tracked) const {
  if (!tracked.requester_qp) return false;
  const RequestLog& log = tracked.judge.flow().log;
  const int own = tracked.judge.is_announced()
                      ? 0
                      : affinity(tracked, *tracked.requester_qp, tracked.answer_port);
  return std::ranges::any_of(by_responder_, [&](const auto& entry) {
    const Tracked& other = *entry.second;
    const RequestLog& others = other.judge.flow().log;
    return &other != &tracked && !other.judge.is_announced() &&
           affinity(other, *tracked.requester_qp, tracked.answer_port) >= own &&
           (log.is_near(on_wire(others.first()), kRivalPsns) ||
            others.is_near(on_wire(log.first()), kRivalPsns));
  });
}

/// Whether the answers to another QP could as well be this flow's.
bool HostPair::has_rival_answers(const Tracked& tracked) const {
  if (!tracked.requester_qp || tracked.judge.is_announced() ||
      affinity(tracked, *tracked.requester_qp, tracked.answer_port) == kCertain) {
    return false;
  }
  return std::ranges::any_of(strays_, [&](const auto& stray) {
    return tracked.judge.flow().log.is_near(stray.second, kRivalPsns);
  });
}

/// An answer to an unknown QP is wrong if an announced flow is waiting for just that answer.
void HostPair::check_stray(const Packet& answer, Findings& found) {
  const wire::Bth& bth = answer.headers.bth;
  for (const auto& [qp, tracked] : by_requester_) {
    const Flow& flow = tracked->judge.flow();
    const LongPsn psn = flow.log.place(bth.psn);
    if (!tracked->judge.is_announced() || psn < flow.acknowledged || psn >= flow.log.end())
      continue;
    const bool is_sure = responder_port_ != nullptr && !has_rival(*tracked);
    (is_sure ? found : tracked->held)
        .of_responder.push_back(violation(answer.stamp, Rule::kWrongQp,
                                          "{} with PSN {} goes to QP {:#x}, but the requests come "
                                          "from QP {:#x}",
                                          answer.name(), bth.psn, bth.destination_qp, qp));
    return;
  }
}

/// Requests to an unknown QP are wrong if they start at the PSN of an announced flow that has none.
void HostPair::check_misdirected(const Tracked& tracked, Findings& found) const {
  if (requester_port_ == nullptr || tracked.judge.is_announced() || tracked.answers != 0) return;
  for (const auto& [qp, other] : by_responder_) {
    const RequestLog& log = other->judge.flow().log;
    if (!log.empty() || log.first() != tracked.judge.flow().log.first()) continue;
    found.of_requester.push_back(
        violation(tracked.first_request, Rule::kWrongQp,
                  "the requests go to QP {:#x}, but the connection is to QP {:#x}",
                  tracked.responder_qp, qp));
    return;
  }
}

void HostPair::check_overdue(i64 nanoseconds, bool has_capture_ended, Findings& found) {
  for (const auto& [qp, tracked] : by_responder_) {
    tracked->judge.check_overdue(nanoseconds, has_capture_ended,
                                 tracked->judge.is_announced() ? found : tracked->held);
  }
}

void HostPair::finish(Findings& found) {
  append(found, replaced_);
  for (const auto& [qp, tracked] : by_responder_) {
    check_misdirected(*tracked, found);
    close(*tracked, found);
  }
}

}  // namespace qedsim::wire_rules
