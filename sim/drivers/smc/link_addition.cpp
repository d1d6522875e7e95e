#include "sim/drivers/smc/link_addition.h"

namespace qedsim::smc {
namespace {

using wire::smc::AddLink;
using wire::smc::AddLinkCont;
using wire::smc::ConfirmLink;

/// The first NIC that is up and carries no symmetric link, if the group may have another.
std::optional<u32> fresh_nic(Roster& roster, u8 max_links) {
  const std::vector<LinkId> taken = roster.symmetric_links();
  if (taken.size() >= max_links) return std::nullopt;
  for (const u32 nic : roster.equipment.usable_nics()) {
    if (std::ranges::none_of(taken, [&](LinkId link) { return roster.link(link).nic == nic; })) {
      return nic;
    }
  }
  return std::nullopt;
}

/// A second link is worth having if it has a NIC of its own at one end. Any further one needs that
/// at both.
std::optional<u32> nic_to_answer_with(Roster& roster, const AddLink& request, u8 max_links) {
  const bool peer_is_fresh = std::ranges::none_of(roster.symmetric_links(), [&](LinkId link) {
    return roster.link(link).peer.gid == request.gid;
  });
  const std::vector<LinkId> active = roster.active_links();
  const std::optional<u32> fresh = fresh_nic(roster, max_links);
  if (fresh && (peer_is_fresh || active.size() == 1)) return fresh;
  if (peer_is_fresh && active.size() == 1) return roster.link(active.front()).nic;
  return std::nullopt;
}

LinkEnd end_of(const AddLink& message) {
  return {message.mac, message.gid, message.qp_number, message.first_psn,
          wire::smc::mtu_bytes(message.mtu)};
}

}  // namespace

void send_confirm_link(Roster& roster, LinkId link, u8 max_links) {
  const Roster::Link& record = roster.link(link);
  roster.equipment.send(link, ConfirmLink{.reply = roster.role == Role::kClient,
                                          .rmb_format = ConfirmLink::kBareRmbs,
                                          .mac = record.local.mac,
                                          .gid = record.local.gid,
                                          .qp_number = record.local.qp_number,
                                          .link = record.number,
                                          .user_id = record.nic << 8 | record.number,
                                          .max_links = max_links});
}

std::optional<LinkAddition> LinkAddition::propose(Roster& roster, u8 number, u8 max_links) {
  const std::vector<LinkId> active = roster.active_links();
  std::optional<u32> nic = fresh_nic(roster, max_links);
  // Only the client knows whether it has a second NIC.
  if (!nic && active.size() == 1) nic = roster.link(active.front()).nic;
  const std::optional<LinkId> link = nic ? roster.open_link(number, *nic) : std::nullopt;
  if (!link) return std::nullopt;
  LinkAddition addition(roster, active.front(), *link, max_links);
  addition.send_add_link();
  addition.enter(Stage::kProposed);
  return addition;
}

std::optional<LinkAddition> LinkAddition::answer(Roster& roster, LinkId carrier,
                                                 const AddLink& request, u8 max_links) {
  const std::optional<u32> nic = nic_to_answer_with(roster, request, max_links);
  const std::optional<LinkId> link =
      nic && !roster.numbered(request.link) ? roster.open_link(request.link, *nic) : std::nullopt;
  if (!link || !roster.connect_link(*link, end_of(request))) {
    if (link) roster.close_link(*link);
    AddLink rejection = request;
    rejection.reply = rejection.rejected = true;
    rejection.reason = AddLink::kNoOtherPath;
    roster.equipment.send(carrier, rejection);
    return std::nullopt;
  }
  LinkAddition addition(roster, carrier, *link, max_links);
  addition.send_add_link();
  addition.list_keys();
  addition.enter(Stage::kExchangingKeys);
  return addition;
}

void LinkAddition::invite(Roster& roster, u8 max_links) {
  const std::optional<u32> nic = fresh_nic(roster, max_links);
  if (!nic) return;
  const LinkEnd port = roster.equipment.port_of(*nic);
  roster.equipment.send(roster.active_links().front(), AddLink{.mac = port.mac, .gid = port.gid});
}

LinkAddition::Outcome LinkAddition::receive(LinkId link, const AddLink& reply) {
  if (!is_server() || link != carrier_ || reply.link != number()) return stray();
  // Linux also rejects a link that it has accepted, if it fails later on.
  if (reply.rejected) return Outcome::kRejected;
  if (stage_ != Stage::kProposed) return stray();
  if (!roster_->connect_link(link_, end_of(reply))) return Outcome::kFailed;
  list_keys();
  send_keys();
  enter(Stage::kExchangingKeys);
  return Outcome::kGoesOn;
}

/// The two take turns until neither has an RMB left to name.
LinkAddition::Outcome LinkAddition::receive(LinkId link, const AddLinkCont& message) {
  if (stage_ != Stage::kExchangingKeys || link != carrier_ || message.link != number() ||
      message.reply != is_server()) {
    return stray();
  }
  for (const wire::smc::KeyPair& pair : message.keys.first(message.left)) {
    if (const auto token = roster_->peer_rmb(carrier_, pair.known_key)) {
      roster_->learn_peer_key(token, link_, {pair.key, pair.address});
    }
  }
  if (!is_server()) send_keys();
  const bool is_done = untold_.empty() && message.left <= decltype(message.keys)::kCapacity;
  if (is_server()) is_done ? send_confirm_link(*roster_, link_, max_links_) : send_keys();
  enter(is_done ? Stage::kConfirming : Stage::kExchangingKeys);
  return Outcome::kGoesOn;
}

LinkAddition::Outcome LinkAddition::receive(LinkId link, const ConfirmLink& message) {
  if (stage_ != Stage::kConfirming || link != link_ || message.reply != is_server()) return stray();
  if (!is_server()) send_confirm_link(*roster_, link_, max_links_);
  return Outcome::kAdded;
}

bool LinkAddition::shares_a_nic() const {
  return std::ranges::any_of(roster_->active_links(), [&](LinkId link) {
    return roster_->link(link).nic == roster_->link(link_).nic;
  });
}

void LinkAddition::send_add_link() {
  const LinkEnd& local = roster_->link(link_).local;
  roster_->equipment.send(carrier_, AddLink{.reply = !is_server(),
                                            .mac = local.mac,
                                            .gid = local.gid,
                                            .qp_number = local.qp_number,
                                            .link = number(),
                                            .mtu = wire::smc::mtu_code(local.mtu),
                                            .first_psn = local.first_psn});
}

void LinkAddition::list_keys() {
  for (const auto& [id, rmb] : roster_->rmbs()) {
    if (!rmb.is_announced) continue;
    untold_.push_back(
        {rmb.keys.at(carrier_).key, rmb.keys.at(link_).key, rmb.keys.at(link_).address});
  }
}

void LinkAddition::send_keys() {
  AddLinkCont message{.reply = !is_server(),
                      .link = number(),
                      .left = static_cast<u8>(std::min<std::size_t>(untold_.size(), 0xff))};
  message.keys.fill_from(untold_);
  roster_->equipment.send(carrier_, message);
}

void LinkAddition::enter(Stage stage) {
  stage_ = stage;
  deadline_ = roster_->equipment.now() + (is_confirming() ? kLlcFirstWait : kLlcWait);
}

LinkAddition::Outcome LinkAddition::stray() const {
  ++roster_->counters.stray_messages;
  return Outcome::kGoesOn;
}

}  // namespace qedsim::smc
