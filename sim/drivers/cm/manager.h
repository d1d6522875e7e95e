#pragma once

#include <set>

#include "sim/drivers/cm/connection.h"
#include "sim/drivers/cm/resolver.h"
#include "sim/drivers/verbs/message_gate.h"

namespace qedsim::cm {

/// The connection manager of one port. It owns the port numbers, the neighbour table and the
/// connection provider. Users reach it through id.h. It does not use the NIC until the first
/// EventChannel is created.
class Manager final : public Component {
 public:
  /// `has_dcqcn` says whether the NIC has DCQCN to offer.
  Manager(Component* nic, verbs::Device& device, const CmParams& params, bool has_dcqcn,
          const verbs::MessageGate& gate);

  [[nodiscard]] Time local_time() const override { return cpu().now(); }
  [[nodiscard]] platform::Cpu& cpu() const { return device_.cpu(); }
  Resolver& resolver() { return resolver_; }
  /// Sets a callback that runs as the last step of the manager's start. `step` may block, or throw
  /// a verbs::Error.
  void on_start(std::function<void()> step) { last_start_step_ = std::move(step); }
  /// Once started on RoCE, the manager holds QP1, and for it one doorbell page, protection domain,
  /// memory region and CQ.
  [[nodiscard]] bool has_started() const { return start_error_ == ""; }
  /// Returns the number of entries in all tables except the neighbour table. It is 0 when no id is
  /// left and time-wait is over.
  [[nodiscard]] std::size_t remembered() const {
    return ports_.size() + resolving_.size() + provider_->remembered();
  }

 private:
  friend class EventChannel;
  friend class Id;

  /// This is Linux's range of ephemeral ports.
  static constexpr u16 kFirstFreePort = 32768;
  static constexpr u16 kFreePorts = 28232;

  void start();
  Provider& provider() { return *provider_; }
  void bind(Connection& connection, u16 port);
  void resolve(const std::shared_ptr<Connection>& connection);
  void release(Connection& connection);

  void finish_resolve(const wire::Gid& ip, const std::optional<wire::MacAddress>& mac);

  verbs::Device& device_;
  bool is_starting_ = false;
  std::function<void()> last_start_step_;
  /// Set when the start has finished. An empty string means success.
  std::optional<std::string> start_error_;
  platform::WaitQueue started_;

  std::set<std::pair<PortSpace, u16>> ports_;
  u32 ports_tried_ = device_.address().boot_id;

  Resolver resolver_;
  std::multimap<wire::Gid, std::shared_ptr<Connection>> resolving_;
  std::unique_ptr<Provider> provider_;
};

}  // namespace qedsim::cm
