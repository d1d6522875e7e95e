// LinkControl's handling of each LLC message that it receives.
#include "sim/drivers/smc/link_control.h"

namespace qedsim::smc {

void LinkControl::receive(LinkId link, const wire::smc::Llc& message) {
  if (tables_.state_of(link) == LinkState::kInactive) return;
  std::visit([&](const auto& body) { on(link, body); }, message);
}

void LinkControl::on(LinkId link, const wire::smc::ConfirmLink& message) {
  if (addition_) return conclude_addition(addition_->receive(link, message));
  if (phase_ != Phase::kConfirming || message.reply != is_server()) {
    return ++tables_.counters.stray_messages;
  }
  confirm_first_link(link, message);
}

void LinkControl::confirm_first_link(LinkId link, const wire::smc::ConfirmLink& message) {
  if (message.rmb_format == 0) return end(Ending::kForeignRmbs);
  // A client that sends 0 accepts the server's maximum. The maximum is never less than two links.
  if (message.max_links != 0) max_links_ = std::clamp<u8>(message.max_links, 2, kMaxLinks);
  if (is_server()) {
    phase_ = Phase::kAddingSecond;
    wants_link_ = true;
  } else {
    phase_ = Phase::kAwaitingSecond;
    tables_.link(link).number = message.link;
    send_confirm_link(tables_, link, max_links_);
  }
  tables_.activate(link);
}

void LinkControl::on(LinkId link, const wire::smc::AddLink& message) {
  if (message.reply && addition_) return conclude_addition(addition_->receive(link, message));
  if (message.reply || ending_ || tables_.state_of(link) != LinkState::kActive) {
    return ++tables_.counters.stray_messages;
  }
  if (is_server()) {
    wants_link_ = true;
    return;
  }
  // A new ADD LINK means that the server has abandoned the link that it was adding before.
  if (addition_) conclude_addition(LinkAddition::Outcome::kRejected);
  addition_ = LinkAddition::answer(tables_, link, message, max_links_);
  if (addition_) keys_.on_add_link();
  phase_ = std::max(phase_, addition_ ? Phase::kAddingSecond : Phase::kReady);
}

void LinkControl::on(LinkId link, const wire::smc::AddLinkCont& message) {
  if (!addition_) return ++tables_.counters.stray_messages;
  conclude_addition(addition_->receive(link, message));
}

void LinkControl::on(LinkId link, const wire::smc::DeleteLink& message) {
  if (message.all && !message.reply) {
    if (!delete_all_link_ || awaits_peer_delete_) return end(Ending::kByPeer);
    // Our own DELETE LINK crossed this one. Its ACK will arrive soon, unless the peer had already
    // destroyed its QP.
    deadline_ = std::min(deadline_, now() + 1ms);
    return;
  }
  if (ending_ || tables_.state_of(link) == LinkState::kActivating) {
    return ++tables_.counters.stray_messages;
  }
  if (!message.reply) return on_delete_request(link, message);

  if (deletions_.empty() || deletions_.front().carrier != link ||
      deletions_.front().message.link != message.link) {
    return ++tables_.counters.stray_messages;
  }
  if (const auto leaving = deletions_.front().leaving) tables_.close_link(*leaving);
  deletions_.pop_front();
}

void LinkControl::on_delete_request(LinkId carrier, const wire::smc::DeleteLink& request) {
  using wire::smc::DeleteLink;
  const std::optional<LinkId> link = tables_.numbered(request.link);
  if (is_server()) {
    // If the link is already closed, our own request for it has crossed this notification.
    if (!link) return;
    lose(*link);
    if (addition_) conclude_addition(LinkAddition::Outcome::kFailed);
    return;
  }

  if (addition_) conclude_addition(LinkAddition::Outcome::kRejected);
  phase_ = Phase::kReady;
  DeleteLink reply = request;
  reply.reply = true;
  reply.reason = link ? 0 : DeleteLink::kNoSuchLink;
  // Linux marks a deletion as orderly even when the path is lost and the link cannot drain.
  const bool may_drain = request.orderly && request.reason != DeleteLink::kLostPath;
  if (link && may_drain && tables_.state_of(*link) == LinkState::kActive) {
    tables_.begin_to_delete(*link);
    return deletions_.push_back({reply, link});
  }
  tables_.operations.send(carrier, reply);
  if (link) close(*link);
}

/// A TEST LINK is answered even while another exchange is in progress (3.5.5.3).
void LinkControl::on(LinkId link, const wire::smc::TestLink& message) {
  if (!message.reply)
    return tables_.operations.send(link, wire::smc::TestLink{true, message.user_data});
  GroupTables::Link& record = tables_.link(link);
  if (!std::exchange(record.tested_at, std::nullopt)) ++tables_.counters.stray_messages;
  record.last_received_at = now();
}

}  // namespace qedsim::smc
