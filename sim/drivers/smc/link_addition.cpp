#include "sim/drivers/smc/link_addition.h"

namespace qedsim::smc {
namespace {

using wire::smc::AddLink;
using wire::smc::AddLinkCont;
using wire::smc::ConfirmLink;

/// Returns the first NIC that is up and has no symmetric link, if the group may have another link.
std::optional<u32> unused_nic(GroupTables& tables, u8 max_links) {
  const std::vector<LinkId> taken = tables.symmetric_links();
  if (taken.size() >= max_links) return std::nullopt;
  for (const u32 nic : tables.operations.usable_nics()) {
    if (std::ranges::none_of(taken, [&](LinkId link) { return tables.link(link).nic == nic; })) {
      return nic;
    }
  }
  return std::nullopt;
}

/// A second link is accepted if it uses a different NIC at one end at least. Any further link must
/// use different NICs at both ends.
std::optional<u32> nic_to_answer_with(GroupTables& tables, const AddLink& request, u8 max_links) {
  const bool peer_nic_is_unused = std::ranges::none_of(tables.symmetric_links(), [&](LinkId link) {
    return tables.link(link).peer.gid == request.gid;
  });
  const std::vector<LinkId> active = tables.active_links();
  const std::optional<u32> unused = unused_nic(tables, max_links);
  if (unused && (peer_nic_is_unused || active.size() == 1)) return unused;
  if (peer_nic_is_unused && active.size() == 1) return tables.link(active.front()).nic;
  return std::nullopt;
}

LinkEnd end_of(const AddLink& message) {
  return {message.mac, message.gid, message.qp_number, message.first_psn,
          wire::smc::mtu_bytes(message.mtu)};
}

}  // namespace

void send_confirm_link(GroupTables& tables, LinkId link, u8 max_links) {
  const GroupTables::Link& record = tables.link(link);
  tables.operations.send(link, ConfirmLink{.reply = tables.role == Role::kClient,
                                           .rmb_format = ConfirmLink::kBareRmbs,
                                           .mac = record.local.mac,
                                           .gid = record.local.gid,
                                           .qp_number = record.local.qp_number,
                                           .link = record.number,
                                           .user_id = record.nic << 8 | record.number,
                                           .max_links = max_links});
}

std::optional<LinkAddition> LinkAddition::propose(GroupTables& tables, u8 number, u8 max_links) {
  const std::vector<LinkId> active = tables.active_links();
  std::optional<u32> nic = unused_nic(tables, max_links);
  // Only the client knows whether it has a second NIC.
  if (!nic && active.size() == 1) nic = tables.link(active.front()).nic;
  const std::optional<LinkId> link = nic ? tables.open_link(number, *nic) : std::nullopt;
  if (!link) return std::nullopt;
  LinkAddition addition(tables, active.front(), *link, max_links);
  addition.send_add_link();
  addition.enter(Stage::kProposed);
  return addition;
}

std::optional<LinkAddition> LinkAddition::answer(GroupTables& tables, LinkId carrier,
                                                 const AddLink& request, u8 max_links) {
  const std::optional<u32> nic = nic_to_answer_with(tables, request, max_links);
  const std::optional<LinkId> link =
      nic && !tables.numbered(request.link) ? tables.open_link(request.link, *nic) : std::nullopt;
  if (!link || !tables.connect_link(*link, end_of(request))) {
    if (link) tables.close_link(*link);
    AddLink rejection = request;
    rejection.reply = rejection.rejected = true;
    rejection.reason = AddLink::kNoOtherPath;
    tables.operations.send(carrier, rejection);
    return std::nullopt;
  }
  LinkAddition addition(tables, carrier, *link, max_links);
  addition.send_add_link();
  addition.list_keys();
  addition.enter(Stage::kExchangingKeys);
  return addition;
}

void LinkAddition::request_link(GroupTables& tables, u8 max_links) {
  const std::optional<u32> nic = unused_nic(tables, max_links);
  if (!nic) return;
  const LinkEnd port = tables.operations.port_of(*nic);
  tables.operations.send(tables.active_links().front(), AddLink{.mac = port.mac, .gid = port.gid});
}

LinkAddition::Outcome LinkAddition::receive(LinkId link, const AddLink& reply) {
  if (!is_server() || link != carrier_ || reply.link != number()) return stray();
  // Linux may also reject a link that it has already accepted, if a later step fails.
  if (reply.rejected) return Outcome::kRejected;
  if (stage_ != Stage::kProposed) return stray();
  if (!tables_->connect_link(link_, end_of(reply))) return Outcome::kFailed;
  list_keys();
  send_keys();
  enter(Stage::kExchangingKeys);
  return Outcome::kInProgress;
}

/// The two sides take turns until both have sent the keys of all their RMBs.
LinkAddition::Outcome LinkAddition::receive(LinkId link, const AddLinkCont& message) {
  if (stage_ != Stage::kExchangingKeys || link != carrier_ || message.link != number() ||
      message.reply != is_server()) {
    return stray();
  }
  for (const wire::smc::KeyPair& pair : message.keys.first(message.left)) {
    if (const auto rmb_keys = tables_->peer_rmb(carrier_, pair.known_key)) {
      tables_->learn_peer_key(rmb_keys, link_, {pair.key, pair.address});
    }
  }
  if (!is_server()) send_keys();
  const bool is_done = unsent_keys_.empty() && message.left <= decltype(message.keys)::kCapacity;
  if (is_server()) is_done ? send_confirm_link(*tables_, link_, max_links_) : send_keys();
  enter(is_done ? Stage::kConfirming : Stage::kExchangingKeys);
  return Outcome::kInProgress;
}

LinkAddition::Outcome LinkAddition::receive(LinkId link, const ConfirmLink& message) {
  if (stage_ != Stage::kConfirming || link != link_ || message.reply != is_server()) return stray();
  if (!is_server()) send_confirm_link(*tables_, link_, max_links_);
  return Outcome::kAdded;
}

bool LinkAddition::shares_a_nic() const {
  return std::ranges::any_of(tables_->active_links(), [&](LinkId link) {
    return tables_->link(link).nic == tables_->link(link_).nic;
  });
}

void LinkAddition::send_add_link() {
  const LinkEnd& local = tables_->link(link_).local;
  tables_->operations.send(carrier_, AddLink{.reply = !is_server(),
                                             .mac = local.mac,
                                             .gid = local.gid,
                                             .qp_number = local.qp_number,
                                             .link = number(),
                                             .mtu = wire::smc::mtu_code(local.mtu),
                                             .first_psn = local.first_psn});
}

void LinkAddition::list_keys() {
  for (const auto& [id, rmb] : tables_->rmbs()) {
    if (!rmb.is_announced) continue;
    unsent_keys_.push_back(
        {rmb.keys.at(carrier_).key, rmb.keys.at(link_).key, rmb.keys.at(link_).address});
  }
}

void LinkAddition::send_keys() {
  AddLinkCont message{.reply = !is_server(),
                      .link = number(),
                      .left = static_cast<u8>(std::min<std::size_t>(unsent_keys_.size(), 0xff))};
  message.keys.fill_from(unsent_keys_);
  tables_->operations.send(carrier_, message);
}

void LinkAddition::enter(Stage stage) {
  stage_ = stage;
  deadline_ = tables_->operations.now() + (is_confirming() ? kLlcFirstWait : kLlcWait);
}

LinkAddition::Outcome LinkAddition::stray() const {
  ++tables_->counters.stray_messages;
  return Outcome::kInProgress;
}

}  // namespace qedsim::smc
