// A link group's thread, and its operations on verbs objects.
#include "sim/drivers/smc/link_group.h"

namespace qedsim::smc {
namespace {

/// How long a group without connections is kept, as in Linux. The client's time is longer, so that
/// the server ends the group.
constexpr Time kServerIdleLife = 10min;
constexpr Time kClientIdleLife = kServerIdleLife + 10s;
/// The time limit of `retire`. It is long enough for an exchange that has to be retried.
constexpr Time kRetireTimeout = 3 * kLlcWait;

/// Returns the result of `action`. If that throws a verbs::Error, logs it and returns nothing.
template <class Action>
std::optional<std::invoke_result_t<Action>> unless_refused(const Component& log, Action action) {
  try {
    return action();
  } catch (const verbs::Error& error) {
    log.log(LogLevel::kWarning, "{}", error.what());
    return std::nullopt;
  }
}

Time idle_life_of(Role role) { return role == Role::kServer ? kServerIdleLife : kClientIdleLife; }

}  // namespace

std::shared_ptr<LinkGroup> LinkGroup::make(Node& node, Role role, const wire::smc::PeerId& peer,
                                           const Options& options) {
  auto group = std::make_shared<LinkGroup>(node, role, peer, options);
  ++node.link_groups;
  node.groups.push_back(group);
  node.cpu().spawn([group] { group->run(); });
  return group;
}

LinkGroup::LinkGroup(Node& node, Role role, const wire::smc::PeerId& peer, const Options& options)
    : node_(node),
      peer_(peer),
      options_(options),
      tables_(role, *this, node),
      control_(tables_, *node.params.test_link_after),
      mutex_(node.cpu()),
      idle_since_(node.cpu().now()) {}

std::optional<LinkId> LinkGroup::open_first_link() {
  const std::scoped_lock lock(mutex_);
  const std::optional<LinkId> link = tables_.open_link(1, node_.first_nic);
  if (!link) control_.abandon();
  wake();
  return link;
}

bool LinkGroup::connect_first_link(LinkId link, const LinkEnd& peer) {
  const std::scoped_lock lock(mutex_);
  if (tables_.state_of(link) != LinkState::kActivating || !tables_.connect_link(link, peer)) {
    return false;
  }
  control_.begin(link);
  wake();
  return true;
}

void LinkGroup::abandon() {
  const std::scoped_lock lock(mutex_);
  if (!node_.cpu().halted()) control_.abandon();
  wake();
}

void LinkGroup::on_port_change(u32 nic, bool is_up) {
  port_changes_.emplace_back(nic, is_up);
  wake();
}

void LinkGroup::retire() {
  retire_by_ = now() + kRetireTimeout;
  wake();
}

void LinkGroup::run() {
  platform::Cpu& cpu = node_.cpu();
  while (true) {
    std::ignore = cpu.wait_until(
        work_, [&] { return has_work_; }, deadline());
    const std::scoped_lock lock(mutex_);
    if (cpu.halted()) return;
    has_work_ = false;
    step();
    if (control_.ending() && links_.empty()) return clean_up();
    wake_handshakes();
  }
}

void LinkGroup::step() {
  validation_deadline_ = kForever;
  for (const auto& [nic, is_up] : std::exchange(port_changes_, {})) control_.on_port(nic, is_up);
  for (auto next = links_.begin(); next != links_.end();) {
    const LinkId id = next->first;
    serve_link(id);
    next = links_.upper_bound(id);
  }
  assign_buffers();
  release_unused();
  control_.advance();
  if (pool_.recover_undeleted()) wake();
  if (tables_.take_change()) schedule_all();
  serve_connections();
}

void LinkGroup::wake() {
  has_work_ = true;
  node_.cpu().wake_all(work_);
}

Time LinkGroup::deadline() const {
  const Time next = std::min(control_.deadline(), validation_deadline_);
  if (control_.ending()) return next;
  return std::min({next, pool_.deadline(), end_of_life()});
}

Time LinkGroup::end_of_life() const {
  if (retire_by_) return *retire_by_;
  return connections_.empty() ? idle_since_ + idle_life_of(tables_.role) : kForever;
}

void LinkGroup::serve_link(LinkId id) {
  const std::shared_ptr<Link> link = links_.at(id);
  take_completions(*link);
  if (!link->arrivals.empty()) tables_.link(id).last_received_at = now();
  while (!link->arrivals.empty()) {
    const Link::Arrival arrival = link->arrivals.front();
    const auto cdc = wire::smc::parse_cdc(arrival.view());
    if (cdc && must_wait(*cdc, arrival.time)) break;
    link->arrivals.pop_front();
    cdc ? receive_cdc(*cdc) : receive_llc(id, arrival.view());
  }
  if (link->has_failed()) control_.lose(id);
}

void LinkGroup::receive_llc(LinkId link, ByteView bytes) {
  const auto message = wire::smc::parse_llc(bytes);
  if (!message) return receive_unparsed(link, bytes);
  const std::string_view type = name_of(wire::smc::type_of(*message));
  const bool is_reply = wire::smc::is_reply(*message);
  if (node_.ignores(type, is_reply)) return;
  node_.log(LogLevel::kDebug, "link {} brings {}{}", tables_.link(link).number, type,
            is_reply ? " reply" : "");
  control_.receive(link, *message);
  // A connection may be waiting for a close from a peer that has just deleted its RMB.
  if (!std::holds_alternative<wire::smc::DeleteRkey>(*message) || is_reply) return;
  for (const auto& [token, connection] : connections_) {
    if (connection->peer_rmb && connection->peer_rmb->empty()) schedule(connection);
  }
}

void LinkGroup::receive_unparsed(LinkId link, ByteView bytes) {
  switch (wire::smc::classify_unparsed(bytes)) {
    case wire::smc::Unparsed::kMalformed: return ++node_.dropped_malformed;
    case wire::smc::Unparsed::kOptional: return ++node_.stray_messages;
    case wire::smc::Unparsed::kUnknownType: break;
  }
  node_.log(LogLevel::kWarning, "link {} brings the unknown LLC type {:#04x}, a protocol error",
            tables_.link(link).number, bytes.front());
  control_.on_protocol_error(link);
}

/// Deletes unused RMBs, and ends the group once it is unused too.
void LinkGroup::release_unused() {
  if (retire_by_) {
    pool_.trim(kMaxRmbs);
  } else {
    pool_.trim(pool_.is_full() ? without_buffers_.size() : 0);
  }
  const bool has_retired = retire_by_ && connections_.empty() && control_.keys().is_idle();
  if (has_retired || now() >= end_of_life()) control_.terminate(options_.awaits_peer_delete);
}

void LinkGroup::wake_handshakes() {
  for (const RmbId rmb : control_.keys().take_answered()) {
    if (const auto entry = awaiting_verdict_.extract(rmb)) {
      node_.cpu().wake_all(entry.mapped()->changed);
    }
  }
  const std::pair state(control_.is_ready(), control_.ending().has_value());
  if (std::exchange(announced_, state) == state) return;
  for (const auto& [token, connection] : connections_) node_.cpu().wake_all(connection->changed);
}

void LinkGroup::clean_up() {
  while (!connections_.empty()) detach(*std::shared_ptr(connections_.begin()->second));
  without_buffers_.clear();
  scheduled_.clear();
  blocked_.clear();
  pool_.clear();
  std::erase_if(node_.groups, [&](const auto& group) { return group.get() == this; });
  node_.cpu().wake_all(node_.changed);
}

std::vector<u32> LinkGroup::usable_nics() const {
  std::vector<u32> nics;
  for (u32 nic = 0; nic < node_.devices.size(); ++nic) {
    if (node_.devices[nic]->port_is_up()) nics.push_back(nic);
  }
  return nics;
}

LinkEnd LinkGroup::port_of(u32 nic) const {
  const verbs::PortAddress& address = node_.devices[nic]->address();
  return {address.mac, address.gid};
}

std::optional<LinkEnd> LinkGroup::open_link(LinkId link, u32 nic) {
  return unless_refused(node_, [&] {
    const auto made = std::make_shared<Link>(*node_.devices[nic], options_, node_.next_first_psn());
    links_[link] = made;
    // When the host halts, the group may end before the link's thread does.
    made->start([group = weak_from_this()] {
      if (const auto alive = group.lock()) alive->wake();
    });
    return made->end();
  });
}

bool LinkGroup::connect_link(LinkId link, const LinkEnd& peer) {
  const auto connect = [&] {
    links_.at(link)->connect(peer);
    return true;
  };
  return unless_refused(node_, connect).has_value();
}

std::optional<RemoteKey> LinkGroup::register_rmb(RmbId rmb, LinkId link) {
  return unless_refused(node_, [&] { return links_.at(link)->expose(pool_.at(rmb)); });
}

void LinkGroup::send(LinkId link, const wire::smc::Llc& message) {
  links_.at(link)->send(message);
  if (links_.at(link)->has_failed()) wake();
}

bool LinkGroup::is_drained(LinkId link) const { return links_.at(link)->is_drained(); }

void LinkGroup::close_link(LinkId id) {
  const std::shared_ptr<Link> link = links_.extract(id).mapped();
  link->stop();
  take_completions(*link);
  // The NIC may have acknowledged these messages, in which case the peer will not resend them.
  for (const Link::Arrival& arrival : std::exchange(link->arrivals, {})) {
    if (const auto cdc = wire::smc::parse_cdc(arrival.view())) receive_cdc(*cdc);
  }
}

void LinkGroup::free_rmb(RmbId rmb) {
  for (const auto& [id, link] : links_) link->withdraw(rmb);
  pool_.free(rmb);
  // A connection may be waiting for a free RMB slot, or the group may be waiting to end.
  wake();
}

}  // namespace qedsim::smc
