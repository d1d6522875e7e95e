// What a link group does of its own accord.
#include "sim/drivers/smc/link_control.h"

namespace qedsim::smc {

void LinkControl::begin(LinkId first) {
  phase_ = Phase::kConfirming;
  // The client waits longer, so that the server's Decline finds it still listening (C.7).
  deadline_ = now() + (is_server() ? kLlcFirstWait : 2 * kLlcFirstWait);
  if (is_server()) send_confirm_link(roster_, first, max_links_);
}

void LinkControl::on_protocol_error(LinkId link) {
  using wire::smc::DeleteLink;
  ++roster_.counters.protocol_errors;
  if (ending_) return;
  // No other link is left to tell the peer on, so this one carries the end of the group.
  if (roster_.active_links() == std::vector{link}) {
    return send_farewell(Ending::kProtocolError, DeleteLink::kProtocolViolation);
  }
  lose(link, DeleteLink::kProtocolViolation);
}

void LinkControl::lose(LinkId link, u32 reason) {
  const LinkState state = roster_.state_of(link);
  if (state == LinkState::kInactive) return;
  if (addition_ && addition_->link() == link) {
    return conclude_addition(LinkAddition::Outcome::kFailed);
  }
  const u8 number = roster_.link(link).number;
  close(link);
  if (state != LinkState::kActive || ending_) return;
  deletions_.push_back({{.link = number, .reason = reason}});
  // A link that lacks only its confirmation may yet save the group.
  if (addition_ && !addition_->is_confirming()) conclude_addition(LinkAddition::Outcome::kFailed);
}

void LinkControl::on_port(u32 nic, bool is_up) {
  if (is_up) {
    wants_link_ = true;
    // Without a switch a stand-in leads nowhere, and would hold a better link up for its retries.
    if (is_server() && addition_ && addition_->shares_a_nic()) {
      conclude_addition(LinkAddition::Outcome::kFailed);
    }
    return;
  }
  for (const auto& [id, link] : std::map(roster_.links())) {
    if (link.nic == nic) lose(id);
  }
}

void LinkControl::terminate(bool awaits_farewell) {
  if (ending_) return;
  if (roster_.active_links().empty()) return end(Ending::kOrderly);
  awaits_farewell_ = awaits_farewell;
  send_farewell(Ending::kOrderly, wire::smc::DeleteLink::kProgramEnds);
}

void LinkControl::send_farewell(Ending ending, u32 reason) {
  ending_ = ending;
  farewell_link_ = roster_.active_links().front();
  deadline_ = now() + kLlcWait;
  roster_.equipment.send(
      *farewell_link_,
      wire::smc::DeleteLink{.all = true, .orderly = ending == Ending::kOrderly, .reason = reason});
}

void LinkControl::abandon() {
  if (!ending_) end(Ending::kUnconfirmed);
}

void LinkControl::advance() {
  if (farewell_link_ && (roster_.state_of(*farewell_link_) == LinkState::kInactive ||
                         (!awaits_farewell_ && roster_.equipment.is_drained(*farewell_link_)) ||
                         now() >= deadline_)) {
    end(Ending::kOrderly);
  }
  if (ending_) return;
  if (phase_ < Phase::kAddingSecond) advance_first_contact();
  if (ending_ || phase_ <= Phase::kConfirming) return;

  advance_tests();
  keys_.expire();
  if (addition_ && now() >= addition_->deadline()) {
    ++roster_.counters.llc_timeouts;
    conclude_addition(LinkAddition::Outcome::kFailed);
  }
  if (roster_.active_links().empty()) {
    if (!addition_ || !addition_->is_confirming()) end(Ending::kLinksLost);
    return;
  }
  if (!addition_) advance_deletions();
  if (!addition_ && deletions_.empty()) improve_links();
  // Links come first, or busy connections would starve the group of them.
  if (!addition_) keys_.begin_next();
}

Time LinkControl::deadline() const {
  if (ending_) return farewell_link_ ? deadline_ : kForever;
  Time next = phase_ < Phase::kAddingSecond ? deadline_ : kForever;
  for (const auto& [id, link] : roster_.links()) next = std::min(next, test_deadline(link));
  if (addition_) {
    next = std::min(next, addition_->deadline());
  } else if (!deletions_.empty()) {
    next = std::min(next, deletions_.front().deadline.value_or(kForever));
  }
  return std::min(next, keys_.deadline());
}

void LinkControl::advance_first_contact() {
  if (roster_.links().empty()) return end(Ending::kLinksLost);
  if (now() < deadline_) return;
  ++roster_.counters.llc_timeouts;
  if (phase_ == Phase::kConfirming) return end(Ending::kUnconfirmed);
  phase_ = Phase::kReady;
}

void LinkControl::advance_tests() {
  std::vector<LinkId> due;
  for (const auto& [id, link] : roster_.links()) {
    if (now() >= test_deadline(link)) due.push_back(id);
  }
  for (const LinkId id : due) {
    if (roster_.link(id).tested_at) {
      ++roster_.counters.llc_timeouts;
      lose(id);
    } else {
      roster_.link(id).tested_at = now();
      roster_.equipment.send(id, wire::smc::TestLink{});
    }
  }
}

Time LinkControl::test_deadline(const Roster::Link& link) const {
  if (link.state != LinkState::kActive || test_after_ == Time{}) return kForever;
  return link.tested_at ? *link.tested_at + kLlcWait : link.heard_at + test_after_;
}

void LinkControl::advance_deletions() {
  while (!deletions_.empty() && advance_deletion(deletions_.front())) {
    if (const auto leaving = deletions_.front().leaving) roster_.close_link(*leaving);
    deletions_.pop_front();
  }
}

/// Whether it is over.
bool LinkControl::advance_deletion(Deletion& deletion) {
  if (!deletion.deadline) deletion.deadline = now() + kLlcWait;
  const bool is_late = now() >= *deletion.deadline;
  if (deletion.carrier && roster_.state_of(*deletion.carrier) != LinkState::kInactive) {
    if (is_late) ++roster_.counters.llc_timeouts;
    return is_late;
  }
  if (deletion.leaving && roster_.state_of(*deletion.leaving) != LinkState::kInactive &&
      !roster_.equipment.is_drained(*deletion.leaving) && !is_late) {
    return false;
  }
  deletion.carrier = roster_.active_links().front();
  deletion.deadline = now() + kLlcWait;
  roster_.equipment.send(*deletion.carrier, deletion.message);
  // The client's request is only a notice, which the server follows with one of its own.
  return !is_server();
}

void LinkControl::improve_links() {
  if (!is_server()) {
    if (std::exchange(wants_link_, false)) LinkAddition::invite(roster_, max_links_);
    return;
  }
  if (wants_link_ && !keys_.is_exchanging()) {
    wants_link_ = false;
    addition_ = LinkAddition::propose(roster_, next_number(), max_links_);
    if (addition_) last_number_ = roster_.link(addition_->link()).number;
    if (!addition_) phase_ = Phase::kReady;
  }
  const std::vector<LinkId> symmetric = roster_.symmetric_links();
  if (addition_ || symmetric.size() < 2) return;
  for (const LinkId link : roster_.active_links()) {
    if (std::ranges::count(symmetric, link) != 0) continue;
    roster_.begin_to_delete(link);
    deletions_.push_back({{.orderly = true,
                           .link = roster_.link(link).number,
                           .reason = wire::smc::DeleteLink::kAsymmetricNotNeeded},
                          link});
  }
  advance_deletions();
}

u8 LinkControl::next_number() const {
  u8 number = last_number_;
  do {
    ++number;
  } while (number == 0 || roster_.numbered(number));
  return number;
}

void LinkControl::conclude_addition(LinkAddition::Outcome outcome) {
  using enum LinkAddition::Outcome;
  if (outcome == kGoesOn) return;
  const LinkId link = std::exchange(addition_, std::nullopt)->link();
  const u8 number = roster_.link(link).number;
  outcome == kAdded ? roster_.activate(link) : roster_.close_link(link);
  if (outcome == kFailed) {
    deletions_.push_back({{.link = number, .reason = wire::smc::DeleteLink::kLostPath}});
  }
  // After an asymmetric link, the server would only propose the same NIC again.
  if (is_server() && std::ranges::count(roster_.symmetric_links(), link) != 0) wants_link_ = true;
  if (!roster_.active_links().empty()) phase_ = Phase::kReady;
}

/// For a link that is lost, whichever end has noticed.
void LinkControl::close(LinkId link) {
  if (roster_.state_of(link) == LinkState::kActive && !ending_) {
    ++roster_.counters.link_failures;
    roster_.counters.log(LogLevel::kInfo, "link {} is lost", roster_.link(link).number);
    if (is_server()) wants_link_ = true;
  }
  roster_.close_link(link);
}

void LinkControl::end(Ending ending) {
  ending_ = ending_.value_or(ending);
  roster_.counters.log(LogLevel::kInfo, "a link group ends: {}", name_of(*ending_));
  farewell_link_.reset();
  addition_.reset();
  while (!roster_.links().empty()) roster_.close_link(roster_.links().begin()->first);
}

}  // namespace qedsim::smc
