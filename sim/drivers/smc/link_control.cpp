// LinkControl's timeouts and locally started exchanges. Received messages are handled in
// link_control_receive.cpp.
#include "sim/drivers/smc/link_control.h"

namespace qedsim::smc {

void LinkControl::begin(LinkId first) {
  phase_ = Phase::kConfirming;
  // The client waits longer, so that it is still waiting when the server's Decline arrives (C.7).
  deadline_ = now() + (is_server() ? kLlcFirstWait : 2 * kLlcFirstWait);
  if (is_server()) send_confirm_link(tables_, first, max_links_);
}

void LinkControl::on_protocol_error(LinkId link) {
  using wire::smc::DeleteLink;
  ++tables_.counters.protocol_errors;
  if (ending_) return;
  // No other link is left to carry a DELETE LINK, so this link carries one that ends the group.
  if (tables_.active_links() == std::vector{link}) {
    return send_delete_all(Ending::kProtocolError, DeleteLink::kProtocolViolation);
  }
  lose(link, DeleteLink::kProtocolViolation);
}

void LinkControl::lose(LinkId link, u32 reason) {
  const LinkState state = tables_.state_of(link);
  if (state == LinkState::kInactive) return;
  if (addition_ && addition_->link() == link) {
    return conclude_addition(LinkAddition::Outcome::kFailed);
  }
  const u8 number = tables_.link(link).number;
  close(link);
  if (state != LinkState::kActive || ending_) return;
  deletions_.push_back({{.link = number, .reason = reason}});
  // A new link that only awaits CONFIRM LINK is kept, because it may still save the group.
  if (addition_ && !addition_->is_confirming()) conclude_addition(LinkAddition::Outcome::kFailed);
}

void LinkControl::on_port(u32 nic, bool is_up) {
  if (is_up) {
    wants_link_ = true;
    // Abandon a new link that shares a NIC. Without a switch it cannot reach the peer, and its
    // retries would delay a better link.
    if (is_server() && addition_ && addition_->shares_a_nic()) {
      conclude_addition(LinkAddition::Outcome::kFailed);
    }
    return;
  }
  for (const auto& [id, link] : std::map(tables_.links())) {
    if (link.nic == nic) lose(id);
  }
}

void LinkControl::terminate(bool awaits_peer_delete) {
  if (ending_) return;
  if (tables_.active_links().empty()) return end(Ending::kOrderly);
  awaits_peer_delete_ = awaits_peer_delete;
  send_delete_all(Ending::kOrderly, wire::smc::DeleteLink::kProgramEnds);
}

void LinkControl::send_delete_all(Ending ending, u32 reason) {
  ending_ = ending;
  delete_all_link_ = tables_.active_links().front();
  deadline_ = now() + kLlcWait;
  tables_.operations.send(
      *delete_all_link_,
      wire::smc::DeleteLink{.all = true, .orderly = ending == Ending::kOrderly, .reason = reason});
}

void LinkControl::abandon() {
  if (!ending_) end(Ending::kUnconfirmed);
}

void LinkControl::advance() {
  if (delete_all_link_ &&
      (tables_.state_of(*delete_all_link_) == LinkState::kInactive ||
       (!awaits_peer_delete_ && tables_.operations.is_drained(*delete_all_link_)) ||
       now() >= deadline_)) {
    end(Ending::kOrderly);
  }
  if (ending_) return;
  if (phase_ < Phase::kAddingSecond) advance_first_contact();
  if (ending_ || phase_ <= Phase::kConfirming) return;

  advance_tests();
  keys_.expire();
  if (addition_ && now() >= addition_->deadline()) {
    ++tables_.counters.llc_timeouts;
    conclude_addition(LinkAddition::Outcome::kFailed);
  }
  if (tables_.active_links().empty()) {
    if (!addition_ || !addition_->is_confirming()) end(Ending::kLinksLost);
    return;
  }
  if (!addition_) advance_deletions();
  if (!addition_ && deletions_.empty()) adjust_links();
  // Link changes go before key exchanges, or busy connections would keep links from being added.
  if (!addition_) keys_.begin_next();
}

Time LinkControl::deadline() const {
  if (ending_) return delete_all_link_ ? deadline_ : kForever;
  Time next = phase_ < Phase::kAddingSecond ? deadline_ : kForever;
  for (const auto& [id, link] : tables_.links()) next = std::min(next, test_deadline(link));
  if (addition_) {
    next = std::min(next, addition_->deadline());
  } else if (!deletions_.empty()) {
    next = std::min(next, deletions_.front().deadline.value_or(kForever));
  }
  return std::min(next, keys_.deadline());
}

void LinkControl::advance_first_contact() {
  if (tables_.links().empty()) return end(Ending::kLinksLost);
  if (now() < deadline_) return;
  ++tables_.counters.llc_timeouts;
  if (phase_ == Phase::kConfirming) return end(Ending::kUnconfirmed);
  phase_ = Phase::kReady;
}

void LinkControl::advance_tests() {
  std::vector<LinkId> due;
  for (const auto& [id, link] : tables_.links()) {
    if (now() >= test_deadline(link)) due.push_back(id);
  }
  for (const LinkId id : due) {
    if (tables_.link(id).tested_at) {
      ++tables_.counters.llc_timeouts;
      lose(id);
    } else {
      tables_.link(id).tested_at = now();
      tables_.operations.send(id, wire::smc::TestLink{});
    }
  }
}

Time LinkControl::test_deadline(const GroupTables::Link& link) const {
  if (link.state != LinkState::kActive || test_after_ == Time{}) return kForever;
  return link.tested_at ? *link.tested_at + kLlcWait : link.last_received_at + test_after_;
}

void LinkControl::advance_deletions() {
  while (!deletions_.empty() && advance_deletion(deletions_.front())) {
    if (const auto leaving = deletions_.front().leaving) tables_.close_link(*leaving);
    deletions_.pop_front();
  }
}

/// Returns true once the deletion has finished.
bool LinkControl::advance_deletion(Deletion& deletion) {
  if (!deletion.deadline) deletion.deadline = now() + kLlcWait;
  const bool is_late = now() >= *deletion.deadline;
  if (deletion.carrier && tables_.state_of(*deletion.carrier) != LinkState::kInactive) {
    if (is_late) ++tables_.counters.llc_timeouts;
    return is_late;
  }
  if (deletion.leaving && tables_.state_of(*deletion.leaving) != LinkState::kInactive &&
      !tables_.operations.is_drained(*deletion.leaving) && !is_late) {
    return false;
  }
  deletion.carrier = tables_.active_links().front();
  deletion.deadline = now() + kLlcWait;
  tables_.operations.send(*deletion.carrier, deletion.message);
  // The client's request is only a notification. The server follows it with its own request.
  return !is_server();
}

void LinkControl::adjust_links() {
  if (!is_server()) {
    if (std::exchange(wants_link_, false)) LinkAddition::request_link(tables_, max_links_);
    return;
  }
  if (wants_link_ && !keys_.is_exchanging()) {
    wants_link_ = false;
    addition_ = LinkAddition::propose(tables_, next_number(), max_links_);
    if (addition_) last_number_ = tables_.link(addition_->link()).number;
    if (!addition_) phase_ = Phase::kReady;
  }
  const std::vector<LinkId> symmetric = tables_.symmetric_links();
  if (addition_ || symmetric.size() < 2) return;
  for (const LinkId link : tables_.active_links()) {
    if (std::ranges::count(symmetric, link) != 0) continue;
    tables_.begin_to_delete(link);
    deletions_.push_back({{.orderly = true,
                           .link = tables_.link(link).number,
                           .reason = wire::smc::DeleteLink::kAsymmetricNotNeeded},
                          link});
  }
  advance_deletions();
}

u8 LinkControl::next_number() const {
  u8 number = last_number_;
  do {
    ++number;
  } while (number == 0 || tables_.numbered(number));
  return number;
}

void LinkControl::conclude_addition(LinkAddition::Outcome outcome) {
  using enum LinkAddition::Outcome;
  if (outcome == kInProgress) return;
  const LinkId link = std::exchange(addition_, std::nullopt)->link();
  const u8 number = tables_.link(link).number;
  outcome == kAdded ? tables_.activate(link) : tables_.close_link(link);
  if (outcome == kFailed) {
    deletions_.push_back({{.link = number, .reason = wire::smc::DeleteLink::kLostPath}});
  }
  // After an asymmetric link, the server would only propose the same NIC again.
  if (is_server() && std::ranges::count(tables_.symmetric_links(), link) != 0) wants_link_ = true;
  if (!tables_.active_links().empty()) phase_ = Phase::kReady;
}

/// Closes a lost link, whichever end detected the loss.
void LinkControl::close(LinkId link) {
  if (tables_.state_of(link) == LinkState::kActive && !ending_) {
    ++tables_.counters.link_failures;
    tables_.counters.log(LogLevel::kInfo, "link {} is lost", tables_.link(link).number);
    if (is_server()) wants_link_ = true;
  }
  tables_.close_link(link);
}

void LinkControl::end(Ending ending) {
  ending_ = ending_.value_or(ending);
  tables_.counters.log(LogLevel::kInfo, "a link group ends: {}", name_of(*ending_));
  delete_all_link_.reset();
  addition_.reset();
  while (!tables_.links().empty()) tables_.close_link(tables_.links().begin()->first);
}

}  // namespace qedsim::smc
