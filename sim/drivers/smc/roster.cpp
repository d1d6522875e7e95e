#include "sim/drivers/smc/roster.h"

namespace qedsim::smc {

std::optional<LinkId> Roster::open_link(u8 number, u32 nic) {
  const LinkId id{links_opened_++};
  const std::optional<LinkEnd> local = equipment.open_link(id, nic);
  if (!local) return std::nullopt;
  links_.emplace(id, Link{number, nic, *local});
  for (const auto& entry : rmbs_) {
    if (register_on(entry.first, id)) continue;
    close_link(id);
    return std::nullopt;
  }
  return id;
}

bool Roster::connect_link(LinkId link, const LinkEnd& peer) {
  links_.at(link).peer = peer;
  return peer.mtu != 0 && equipment.connect_link(link, peer);
}

void Roster::activate(LinkId link) {
  Link& record = links_.at(link);
  record.state = LinkState::kActive;
  record.heard_at = equipment.now();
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

void Roster::begin_to_delete(LinkId link) {
  links_.at(link).state = LinkState::kDeleting;
  retired_.insert(link);
  has_changed_ = true;
}

void Roster::close_link(LinkId link) {
  const auto entry = links_.extract(link);
  if (!entry) return;
  closed_[entry.mapped().number] = link;
  has_changed_ = true;
  for (auto& [id, rmb] : rmbs_) rmb.keys.erase(link);
  equipment.close_link(link);
}

LinkState Roster::state_of(LinkId link) const {
  const auto found = links_.find(link);
  return found != links_.end() ? found->second.state : LinkState::kInactive;
}

std::optional<LinkId> Roster::numbered(u8 number) const {
  for (const auto& [id, link] : links_) {
    if (link.number == number) return id;
  }
  return std::nullopt;
}

std::optional<LinkId> Roster::last_numbered(u8 number) const {
  const std::optional<LinkId> open = numbered(number);
  return open || !closed_.contains(number) ? open : closed_.at(number);
}

std::optional<LinkId> Roster::link_to(const LinkEnd& peer) const {
  for (const auto& [id, end] : confirmed_peers_) {
    if (end.is_same_qp(peer)) return id;
  }
  return std::nullopt;
}

std::vector<LinkId> Roster::active_links() const {
  std::vector<LinkId> active;
  for (const auto& [id, link] : links_) {
    if (link.state == LinkState::kActive) active.push_back(id);
  }
  return active;
}

std::vector<LinkId> Roster::symmetric_links() const {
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

bool Roster::add_rmb(RmbId rmb) {
  rmbs_.emplace(rmb, Rmb{});
  const bool is_registered =
      std::ranges::all_of(links_, [&](const auto& entry) { return register_on(rmb, entry.first); });
  if (!is_registered) free_rmb(rmb);
  return is_registered;
}

void Roster::free_rmb(RmbId rmb) {
  rmbs_.erase(rmb);
  equipment.free_rmb(rmb);
}

bool Roster::register_on(RmbId rmb, LinkId link) {
  const std::optional<RemoteKey> key = equipment.register_rmb(rmb, link);
  if (key) rmbs_.at(rmb).keys[link] = *key;
  return key.has_value();
}

std::shared_ptr<Token> Roster::peer_rmb(LinkId link, u32 key) const {
  for (auto [entry, end] = peer_keys_.equal_range(key); entry != end; ++entry) {
    const auto found = entry->second->find(link);
    if (found != entry->second->end() && found->second.key == key) return entry->second;
  }
  return nullptr;
}

std::shared_ptr<Token> Roster::learn_peer_rmb(LinkId link, const RemoteKey& key) {
  for (auto [entry, end] = peer_keys_.equal_range(key.key); entry != end; ++entry) {
    const std::shared_ptr<Token>& token = entry->second;
    if (std::ranges::count(*token, key, &Token::value_type::second) != 0) return token;
  }
  has_overflowed_ = peer_rmbs_ == kMaxRmbs;
  if (has_overflowed_) return nullptr;
  ++peer_rmbs_;
  ++counters.peer_rmbs_learnt;
  auto token = std::make_shared<Token>();
  peer_keys_.emplace_hint(peer_keys_.lower_bound(key.key), key.key, token);
  token->emplace(link, key);
  return token;
}

void Roster::learn_peer_key(const std::shared_ptr<Token>& token, LinkId link,
                            const RemoteKey& key) {
  if (token->empty()) return;  // The peer has deleted it meanwhile.
  if (token->contains(link)) forget_peer_key(token, token->at(link).key);
  (*token)[link] = key;
  peer_keys_.emplace_hint(peer_keys_.lower_bound(key.key), key.key, token);
}

bool Roster::forget_peer_rmb(LinkId link, u32 key) {
  const std::shared_ptr<Token> token = peer_rmb(link, key);
  if (!token) return false;
  for (const auto& entry : std::exchange(*token, {})) forget_peer_key(token, entry.second.key);
  --peer_rmbs_;
  has_overflowed_ = false;
  ++counters.peer_rmbs_deleted;
  return true;
}

void Roster::forget_peer_key(const std::shared_ptr<Token>& token, u32 key) {
  const auto [first, end] = peer_keys_.equal_range(key);
  peer_keys_.erase(
      std::find_if(first, end, [&](const auto& entry) { return entry.second == token; }));
}

}  // namespace qedsim::smc
