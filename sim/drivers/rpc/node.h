#pragma once

#include <set>

#include "sim/drivers/cm/id.h"
#include "sim/drivers/verbs/message_gate.h"

namespace qedsim::rpc {

/// The state and counters that all RPC clients and servers of one NIC share.
class Node : public Component, public std::enable_shared_from_this<Node> {
 public:
  Node(Component* host, std::string name, verbs::Device& verbs_device,
       cm::Manager& connection_manager, const verbs::MessageGate& message_gate)
      : Component(host, std::move(name)),
        device(verbs_device),
        cm(connection_manager),
        gate(message_gate) {}

  /// Returns the Node of the host's NIC, and creates it if necessary. A Node exists only while it
  /// is in use, so a host without RPC has no RPC counters.
  static std::shared_ptr<Node> of(auto& host, u32 nic = 0) {
    auto& adapter = host.adapters()[nic];
    for (Component* part : host.parts()) {
      if (auto* node = dynamic_cast<Node*>(part); node != nullptr && &node->cm == &*adapter.cm)
        return node->shared_from_this();
    }
    return std::make_shared<Node>(&host, adapter.numbered("rpc"), *adapter.device, *adapter.cm,
                                  host.message_gate());
  }

  [[nodiscard]] platform::Cpu& cpu() const { return device.cpu(); }

  /// Reserves and returns the first unreserved port from `port` upward.
  u16 reserve_port(u16 port) {
    while (!reserved_ports_.insert(port).second) ++port;
    return port;
  }
  /// The clients of one host get first XIDs that are far apart, because a server caches replies by
  /// host and XID.
  u32 next_first_xid() { return ++clients_ * 0x9e3779b9; }
  /// A QP number may be reused at once, so a new first PSN is needed to reject late packets of the
  /// previous QP.
  u32 next_first_psn() { return ++qps_ * 0x9e3779 & 0xffffff; }

  verbs::Device& device;
  cm::Manager& cm;
  const verbs::MessageGate& gate;

  Counter connections{this, "connections", "Connections made or accepted"};
  Counter reconnects{this, "reconnects", "Connection attempts by a client after its first"};
  Counter timeouts{this, "timeouts", "Connections closed because a reply timed out"};
  Counter calls{this, "calls", "Calls sent for the first time"};
  Counter calls_resent{this, "calls_resent", "Calls sent again on a new connection"};
  Counter calls_served{this, "calls_served", "Calls answered by executing or refusing them"};
  Counter calls_replayed{this, "calls_replayed", "Calls answered from the duplicate request cache"};
  Counter credit_waits{this, "credit_waits", "Calls that had to wait for a credit"};
  Counter read_chunks{this, "read_chunks", "Messages sent with a Read list"};
  Counter write_chunks{this, "write_chunks", "Messages sent with a Write list"};
  Counter reply_chunks{this, "reply_chunks", "Messages sent with a Reply chunk"};
  Counter registrations{this, "registrations", "Fast registrations"};
  Counter local_invalidations{this, "local_invalidations",
                              "Registrations that this host invalidated"};
  Counter remote_invalidations{this, "remote_invalidations",
                               "Registrations that the peer invalidated"};
  Counter errors_sent{this, "errors_sent", "RDMA_ERROR messages sent"};
  Counter dropped_malformed{this, "dropped_malformed",
                            "Messages that do not parse, or that the dialect does not have"};
  Counter dropped_unexpected{
      this, "dropped_unexpected",
      "Replies that match no call, and duplicates of a call that is still executing"};

 private:
  std::set<u16> reserved_ports_;
  u32 clients_ = device.address().boot_id;
  u32 qps_ = device.address().boot_id;
};

}  // namespace qedsim::rpc
