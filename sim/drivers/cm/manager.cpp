#include "sim/drivers/cm/manager.h"

#include "sim/drivers/cm/ib_provider.h"
#include "sim/drivers/cm/iwarp_provider.h"

namespace qedsim::cm {

Manager::Manager(Component* nic, verbs::Device& device, const CmParams& params, bool has_dcqcn,
                 const verbs::MessageGate& gate)
    : Component(nic, "cm"), device_(device), resolver_(*this, device, params) {
  if (device.address().is_iwarp) {
    provider_ = std::make_unique<IwarpProvider>(*this, device, params);
  } else {
    provider_ = std::make_unique<IbProvider>(*this, device, params, has_dcqcn, gate);
  }
}

void Manager::start() {
  if (!std::exchange(is_starting_, true)) {
    try {
      provider_->start();
      resolver_.start();
      if (last_start_step_) last_start_step_();
      start_error_.emplace();
    } catch (const verbs::Error& error) {
      start_error_ = error.what();
    }
    cpu().wake_all(started_);
  }
  if (!cpu().wait_until(started_, [&] { return start_error_.has_value(); })) {
    throw verbs::Error("the run ended before the connection manager had started");
  }
  if (!start_error_->empty()) throw verbs::Error(*start_error_);
}

void Manager::bind(Connection& connection, u16 port) {
  if (connection.holds_port && connection.local.port == port) return;
  for (u32 tried = 0; port == 0; ++tried) {
    if (tried == kFreePorts) throw verbs::Error("no port is free");
    const auto next = static_cast<u16>(kFirstFreePort + ports_tried_++ % kFreePorts);
    if (!ports_.contains({connection.space, next})) port = next;
  }
  if (ports_.contains({connection.space, port})) {
    throw verbs::Error(fmt::format("port {} is in use", port));
  }
  if (connection.holds_port) ports_.erase({connection.space, connection.local.port});
  ports_.emplace(connection.space, port);
  connection.local = {device_.address().gid, port};
  connection.holds_port = true;
}

void Manager::resolve(const std::shared_ptr<Connection>& connection) {
  connection->state = Connection::State::kResolving;
  resolving_.emplace(connection->peer.ip, connection);
  resolver_.search(connection->peer.ip,
                   [this, ip = connection->peer.ip](const auto& mac) { finish_resolve(ip, mac); });
}

void Manager::release(Connection& connection) {
  if (connection.state == Connection::State::kResolving) {
    std::erase_if(resolving_, [&](const auto& entry) { return entry.second.get() == &connection; });
  }
  provider_->release(connection);
  if (connection.holds_port) ports_.erase({connection.space, connection.local.port});
}

void Manager::finish_resolve(const wire::Gid& ip, const std::optional<wire::MacAddress>& mac) {
  using enum Connection::State;
  while (resolving_.contains(ip)) {
    const auto connection = resolving_.extract(resolving_.lower_bound(ip)).mapped();
    connection->state = mac ? kResolved : kIdle;
    connection->peer_port = device_.address();
    connection->peer_port.mac = mac.value_or(wire::MacAddress{});
    connection->peer_port.gid = ip;
    connection->report({mac ? EventType::kAddressResolved : EventType::kAddressError});
  }
}

}  // namespace qedsim::cm
