// A link group's handling of connections: admission, data transfer, failover and removal.
#include "hal/wire/ulp/smc_summary.h"
#include "sim/drivers/smc/link_group.h"

namespace qedsim::smc {
namespace {

using wire::smc::Terms;

/// How long a failover validation waits for the message that it refers to. A NIC acknowledges a
/// message before its CQE has crossed PCIe, so the message may not yet have reached the host from
/// the old link's NIC.
constexpr Time kValidationGrace = 1ms;
constexpr LinkId kNoLink{~0U};

u32 rmb_size_for(u32 buffer_bytes) {
  return std::bit_ceil(std::max(buffer_bytes, Terms::kSmallestElement));
}

}  // namespace

bool LinkGroup::has_room(u32 buffer_bytes) const {
  if (control_.ending() || retire_by_ || connections_.size() >= kMaxRmbs ||
      tables_.has_overflowed()) {
    return false;
  }
  RmbPool::Demand demand = demand_;
  ++demand[rmb_size_for(buffer_bytes)];
  return pool_.can_meet(std::move(demand));
}

std::shared_ptr<Connection> LinkGroup::admit(u32 buffer_bytes) {
  const u32 size = rmb_size_for(buffer_bytes);
  ++demand_[size];
  const u32 token = node_.next_token();
  ++load_[kNoLink];
  return connections_[token] =
             std::make_shared<Connection>(Connection{token, kNoLink, Stream(size)});
}

void LinkGroup::request_buffers(const std::shared_ptr<Connection>& connection,
                                std::optional<LinkId> link) {
  if (connection->is_detached) return;
  assign(*connection, link.value_or(kNoLink));
  without_buffers_.push_back(connection);
  wake();
}

/// Assigns buffers in the order of the requests. One call registers at most one new RMB, so that
/// the links are served in between. When the pool is full, the first connection waits until a spare
/// is returned or deleted.
void LinkGroup::assign_buffers() {
  for (; !without_buffers_.empty() && !control_.ending(); without_buffers_.pop_front()) {
    const std::shared_ptr<Connection> connection = without_buffers_.front();
    if (connection->is_detached) continue;
    const u32 size = connection->stream.size();
    std::shared_ptr<Buffers> buffers = pool_.reuse(size);
    if (!buffers && pool_.is_full()) return;
    --demand_[size];
    if (buffers) {
      give_buffers(connection, std::move(buffers));
      continue;
    }

    without_buffers_.pop_front();
    buffers = pool_.make(size);
    if (buffers && control_.phase() == LinkControl::Phase::kUnconnected) {
      // In a first contact, the CLC message announces the RMB, with no CONFIRM RKEY.
      tables_.rmb(buffers->id).is_announced = true;
    } else if (buffers) {
      control_.keys().confirm(buffers->id);
    }
    give_buffers(connection, std::move(buffers));
    return wake();
  }
}

/// `buffers` is null if the device refused to register the RMB.
void LinkGroup::give_buffers(const std::shared_ptr<Connection>& connection,
                             std::shared_ptr<Buffers> buffers) {
  connection->lacks_memory = !buffers;
  node_.cpu().wake_all(connection->changed);
  if (!buffers) return;
  if (control_.keys().verdict_on(buffers->id) == KeyExchange::Verdict::kPending) {
    awaiting_verdict_[buffers->id] = connection;
  }
  connection->stream = Stream(buffers->size());
  connection->buffers = std::move(buffers);
}

std::optional<Terms> LinkGroup::offer(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  if (connection.is_detached || node_.cpu().halted() || !find_link_for(connection))
    return std::nullopt;
  const LinkEnd& local = tables_.link(connection.link).local;
  const RemoteKey key = tables_.rmb(connection.buffers->id).keys.at(connection.link);
  const u32 size = connection.buffers->size();
  return Terms{.sender = {node_.id(), local.gid, local.mac},
               .qp_number = local.qp_number,
               .rmb_key = key.key,
               .element = 1,
               .token = connection.token,
               .size_code = static_cast<u8>(std::countr_zero(size / Terms::kSmallestElement)),
               .mtu = wire::smc::mtu_code(local.mtu),
               .rmb_address = key.address,
               .first_psn = local.first_psn};
}

bool LinkGroup::agree(const std::shared_ptr<Connection>& connection, LinkId link,
                      const Terms& terms) {
  const std::scoped_lock lock(mutex_);
  connection->peer_rmb = tables_.learn_peer_rmb(link, {terms.rmb_key, terms.rmb_address});
  if (!connection->peer_rmb) return false;
  // The peer gives no key for a link that it has lost, even if this end has not seen the loss yet.
  if (!connection->is_detached && !connection->peer_rmb->contains(connection->link)) {
    assign(*connection, kNoLink);
  }
  connection->peer_element_offset = u64{terms.element_bytes()} * (terms.element - 1U);
  connection->stream.set_peer(terms.token, terms.element_bytes());
  schedule(connection);
  return true;
}

void LinkGroup::drop(Connection& connection) {
  const std::scoped_lock lock(mutex_);
  if (connection.is_detached) return;
  detach(connection);
  // The peer may believe that it can write to this RMB, so the RMB is deleted and not reused.
  if (connection.buffers) control_.keys().release(connection.buffers->id);
}

void LinkGroup::detach(Connection& connection) {
  connection.is_detached = true;
  node_.cpu().wake_all(connection.changed);
  if (connection.buffers) {
    awaiting_verdict_.erase(connection.buffers->id);
  } else if (!connection.lacks_memory) {
    --demand_[connection.stream.size()];
  }
  --load_[connection.link];
  connections_.erase(connection.token);
  idle_since_ = now();
  wake();
}

void LinkGroup::schedule(const std::shared_ptr<Connection>& connection) {
  if (connection->is_detached) return;
  if (!std::exchange(connection->is_scheduled, true)) scheduled_.push_back(connection);
  wake();
}

void LinkGroup::schedule_all() {
  for (const auto& [link, queue] : std::exchange(blocked_, {})) {
    scheduled_.insert(scheduled_.end(), queue.begin(), queue.end());
  }
  wake();
  for (const auto& [token, connection] : connections_) schedule(connection);
}

void LinkGroup::take_completions(Link& link) {
  for (; !link.completed.empty(); link.completed.pop_front()) {
    const std::shared_ptr<Connection>& connection = link.completed.front();
    connection->stream.complete();
    node_.cpu().wake_all(connection->changed);
    schedule(connection);
  }
}

bool LinkGroup::must_wait(const wire::smc::Cdc& cdc, Time arrived) {
  if (!cdc.failover_validation || now() >= arrived + kValidationGrace) return false;
  const auto found = connections_.find(cdc.token);
  if (found == connections_.end() || !found->second->stream.misses_message(cdc)) return false;
  validation_deadline_ = std::min(validation_deadline_, arrived + kValidationGrace);
  return true;
}

void LinkGroup::receive_cdc(const wire::smc::Cdc& cdc) {
  if (node_.ignores(wire::smc::kCdcName, false)) return;
  const auto found = connections_.find(cdc.token);
  if (found == connections_.end()) return ++node_.stray_messages;
  found->second->stream.receive(cdc);
  node_.cpu().wake_all(found->second->changed);
  schedule(found->second);
}

/// Connections are served round-robin, one transmission each, so that none can monopolize a link.
void LinkGroup::serve_connections() {
  for (auto& [link, queue] : blocked_) {
    while (!queue.empty() && !control_.ending() && links_.at(link)->has_room_to_transmit()) {
      serve_first_in(queue);
    }
  }
  for (std::size_t turns = scheduled_.size(); turns != 0 && !control_.ending(); --turns) {
    serve_first_in(scheduled_);
  }
}

void LinkGroup::serve_first_in(ConnectionQueue& queue) {
  const std::shared_ptr<Connection> connection = queue.front();
  queue.pop_front();
  connection->is_scheduled = false;
  serve_connection(connection);
}

void LinkGroup::serve_connection(const std::shared_ptr<Connection>& connection) {
  Stream& stream = connection->stream;
  if (connection->is_detached || !connection->peer_rmb) return;
  // A peer that deletes the RMB of an open connection has abandoned the handshake, and its TCP
  // reset may never arrive.
  if (connection->peer_rmb->empty() && !stream.is_closed() && !stream.peer_has_closed()) {
    stream.abort();
    node_.cpu().wake_all(connection->changed);
  }
  const bool is_forgotten =
      connection->peer_rmb->empty() && stream.is_closed() && !stream.has_unfinished_transmissions();
  if (stream.is_finished() || is_forgotten) {
    if (stream.is_aborted()) ++node_.resets;
    pool_.put_back(connection->buffers->id);
    return detach(*connection);
  }
  if (!find_link_for(*connection) || !stream.has_transmission()) return;
  Link& link = *links_.at(connection->link);
  if (!link.has_room_to_transmit()) {
    // The next completion will wake the thread.
    connection->is_scheduled = true;
    return blocked_[connection->link].push_back(connection);
  }

  RemoteKey target{};
  if (const auto key = connection->peer_rmb->find(connection->link);
      key != connection->peer_rmb->end()) {
    target = {key->second.key, key->second.address + connection->peer_element_offset};
  } else if (stream.has_unsent_data()) {
    stream.abort();
    node_.cpu().wake_all(connection->changed);
  }
  const Stream::Transmission transmission = stream.transmit();
  ++node_.cdc_sent;
  if (transmission.cdc.writer_blocked) ++node_.writer_blocked;
  if (transmission.rewritten != 0) node_.bytes_rewritten += transmission.rewritten;
  link.transmit(connection, transmission, target);
  if (stream.has_transmission()) schedule(connection);
}

/// Moves the connection to another link if its link is closed or being deleted. Returns false if
/// the connection has no usable link yet.
bool LinkGroup::find_link_for(Connection& connection) {
  const LinkState state = tables_.state_of(connection.link);
  if (state == LinkState::kActive || state == LinkState::kActivating) return true;
  if (state == LinkState::kDeleting && connection.stream.has_unfinished_transmissions())
    return false;
  std::optional<LinkId> link = least_busy_link(connection.peer_rmb.get());
  if (!link) link = least_busy_link(nullptr);
  if (!link) return false;

  if (connection.peer_rmb && !tables_.is_retired(connection.link)) {
    ++connection.failovers;
    ++node_.failovers;
  }
  assign(connection, *link);
  connection.stream.fail_over();
  return true;
}

void LinkGroup::assign(Connection& connection, LinkId link) {
  --load_[std::exchange(connection.link, link)];
  ++load_[link];
}

/// If `peer_rmb` is given, only the links on which it has a key are considered.
std::optional<LinkId> LinkGroup::least_busy_link(const KeysByLink* peer_rmb) const {
  std::vector<LinkId> links = tables_.active_links();
  std::erase_if(links,
                [&](LinkId link) { return peer_rmb != nullptr && !peer_rmb->contains(link); });
  const auto best = std::ranges::min_element(
      links, {}, [&](LinkId link) { return load_.contains(link) ? load_.at(link) : 0; });
  return best != links.end() ? std::optional(*best) : std::nullopt;
}

}  // namespace qedsim::smc
