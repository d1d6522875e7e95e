#include "sim/drivers/smc/group_tables.h"

namespace qedsim::smc {

std::optional<LinkId> GroupTables::open_link(u8 number, u32 nic) {
  const LinkId id{links_opened_++};
  const std::optional<LinkEnd> local = operations.open_link(id, nic);
  if (!local) return std::nullopt;
  links_.emplace(id, Link{number, nic, *local});
  for (const auto& entry : rmbs_) {
    if (register_on(entry.first, id)) continue;
    close_link(id);
    return std::nullopt;
  }
  return id;
}

bool GroupTables::connect_link(LinkId link, const LinkEnd& peer) {
  links_.at(link).peer = peer;
  return peer.mtu != 0 && operations.connect_link(link, peer);
}

void GroupTables::activate(LinkId link) {
  Link& record = links_.at(link);
  record.state = LinkState::kActive;
  record.last_received_at = operations.now();
  std::erase_if(confirmed_peers_,
                [&](const auto& entry) { return entry.second.is_same_qp(record.peer); });
  confirmed_peers_[link] = record.peer;
  has_changed_ = true;
  ++counters.links;
  const bool is_symmetric = std::ranges::count(symmetric_links(), link) != 0;
  if (!is_symmetric) ++counters.asymmetric_links;
  counters.log(LogLevel::kInfo, "link {} joins nic{} to {}{}", record.number, record.nic,
               wire::to_string(record.peer.gid), is_symmetric ? "" : ", and is asymmetric");
}

void GroupTables::begin_to_delete(LinkId link) {
  links_.at(link).state = LinkState::kDeleting;
  retired_.insert(link);
  has_changed_ = true;
}

void GroupTables::close_link(LinkId link) {
  const auto entry = links_.extract(link);
  if (!entry) return;
  closed_[entry.mapped().number] = link;
  has_changed_ = true;
  for (auto& [id, rmb] : rmbs_) rmb.keys.erase(link);
  operations.close_link(link);
}

LinkState GroupTables::state_of(LinkId link) const {
  const auto found = links_.find(link);
  return found != links_.end() ? found->second.state : LinkState::kInactive;
}

std::optional<LinkId> GroupTables::numbered(u8 number) const {
  for (const auto& [id, link] : links_) {
    if (link.number == number) return id;
  }
  return std::nullopt;
}

std::optional<LinkId> GroupTables::last_numbered(u8 number) const {
  const std::optional<LinkId> open = numbered(number);
  return open || !closed_.contains(number) ? open : closed_.at(number);
}

std::optional<LinkId> GroupTables::link_to(const LinkEnd& peer) const {
  for (const auto& [id, end] : confirmed_peers_) {
    if (end.is_same_qp(peer)) return id;
  }
  return std::nullopt;
}

std::vector<LinkId> GroupTables::active_links() const {
  std::vector<LinkId> active;
  for (const auto& [id, link] : links_) {
    if (link.state == LinkState::kActive) active.push_back(id);
  }
  return active;
}

std::vector<LinkId> GroupTables::symmetric_links() const {
  std::vector<LinkId> symmetric;
  for (const LinkId id : active_links()) {
    const Link& link = links_.at(id);
    const auto shares_a_nic = [&](LinkId older) {
      return links_.at(older).nic == link.nic || links_.at(older).peer.gid == link.peer.gid;
    };
    if (std::ranges::none_of(symmetric, shares_a_nic)) symmetric.push_back(id);
  }
  return symmetric;
}

bool GroupTables::add_rmb(RmbId rmb) {
  rmbs_.emplace(rmb, Rmb{});
  const bool is_registered =
      std::ranges::all_of(links_, [&](const auto& entry) { return register_on(rmb, entry.first); });
  if (!is_registered) free_rmb(rmb);
  return is_registered;
}

void GroupTables::free_rmb(RmbId rmb) {
  rmbs_.erase(rmb);
  operations.free_rmb(rmb);
}

bool GroupTables::register_on(RmbId rmb, LinkId link) {
  const std::optional<RemoteKey> key = operations.register_rmb(rmb, link);
  if (key) rmbs_.at(rmb).keys[link] = *key;
  return key.has_value();
}

std::shared_ptr<KeysByLink> GroupTables::peer_rmb(LinkId link, u32 key) const {
  for (auto [entry, end] = peer_keys_.equal_range(key); entry != end; ++entry) {
    const auto found = entry->second->find(link);
    if (found != entry->second->end() && found->second.key == key) return entry->second;
  }
  return nullptr;
}

std::shared_ptr<KeysByLink> GroupTables::learn_peer_rmb(LinkId link, const RemoteKey& key) {
  for (auto [entry, end] = peer_keys_.equal_range(key.key); entry != end; ++entry) {
    const std::shared_ptr<KeysByLink>& rmb_keys = entry->second;
    if (std::ranges::count(*rmb_keys, key, &KeysByLink::value_type::second) != 0) return rmb_keys;
  }
  has_overflowed_ = peer_rmbs_ == kMaxRmbs;
  if (has_overflowed_) return nullptr;
  ++peer_rmbs_;
  ++counters.peer_rmbs_learnt;
  auto rmb_keys = std::make_shared<KeysByLink>();
  peer_keys_.emplace_hint(peer_keys_.lower_bound(key.key), key.key, rmb_keys);
  rmb_keys->emplace(link, key);
  return rmb_keys;
}

void GroupTables::learn_peer_key(const std::shared_ptr<KeysByLink>& rmb_keys, LinkId link,
                                 const RemoteKey& key) {
  if (rmb_keys->empty()) return;  // The peer has deleted the RMB meanwhile.
  if (rmb_keys->contains(link)) forget_peer_key(rmb_keys, rmb_keys->at(link).key);
  (*rmb_keys)[link] = key;
  peer_keys_.emplace_hint(peer_keys_.lower_bound(key.key), key.key, rmb_keys);
}

bool GroupTables::forget_peer_rmb(LinkId link, u32 key) {
  const std::shared_ptr<KeysByLink> rmb_keys = peer_rmb(link, key);
  if (!rmb_keys) return false;
  for (const auto& entry : std::exchange(*rmb_keys, {}))
    forget_peer_key(rmb_keys, entry.second.key);
  --peer_rmbs_;
  has_overflowed_ = false;
  ++counters.peer_rmbs_deleted;
  return true;
}

void GroupTables::forget_peer_key(const std::shared_ptr<KeysByLink>& rmb_keys, u32 key) {
  const auto [first, end] = peer_keys_.equal_range(key);
  peer_keys_.erase(
      std::find_if(first, end, [&](const auto& entry) { return entry.second == rmb_keys; }));
}

}  // namespace qedsim::smc
