#pragma once

#include <map>
#include <set>

#include "hal/base/random.h"
#include "hal/wire/ulp/smc_clc.h"
#include "sim/drivers/smc/counters.h"
#include "sim/drivers/smc/params.h"
#include "sim/drivers/sockets/socket.h"
#include "sim/drivers/verbs/device.h"
#include "sim/drivers/verbs/message_gate.h"

namespace qedsim::smc {

class LinkGroup;

/// The state that all SMC-R sockets on one address of a host share. It must outlive them.
class Node : public Counters, public std::enable_shared_from_this<Node> {
 public:
  /// `tcp_stack` and each group's first link run over `nics[tcp_nic]`.
  Node(Component* host, std::string name, std::vector<verbs::Device*> nics, u32 tcp_nic,
       sockets::Stack& tcp_stack, const verbs::MessageGate& message_gate,
       const SmcParams& smc_params, u32 page_size);

  /// Returns the Node of the host's NIC, and creates it if necessary. A Node exists only while it
  /// is in use, so a host without SMC-R has no SMC-R counters.
  static std::shared_ptr<Node> of(auto& host, u32 nic = 0) {
    for (Component* part : host.parts()) {
      if (auto* node = dynamic_cast<Node*>(part); node != nullptr && node->first_nic == nic)
        return node->shared_from_this();
    }
    std::vector<verbs::Device*> nics;
    for (auto& adapter : host.adapters()) nics.push_back(&*adapter.device);
    auto& own = host.adapters()[nic];
    auto node =
        std::make_shared<Node>(&host, own.numbered("smc"), nics, nic, *own.sockets,
                               host.message_gate(), host.params().smc, *host.params().page_size);
    node->watch_ports();
    return node;
  }

  /// Registers a user. Link groups outlive their connections until every user has called `leave`.
  void join() { ++users_; }
  /// Close all sockets first. The last user to leave blocks while the link groups end gracefully.
  void leave();

  [[nodiscard]] platform::Cpu& cpu() const { return devices.front()->cpu(); }
  [[nodiscard]] wire::smc::PeerId id() const;
  /// Reserves and returns the first unreserved port from `port` upward, or nothing if none is left.
  std::optional<u16> reserve_port(u16 port);
  u32 next_token() { return ++tokens_; }
  /// A QP number may be reused at once, so a new first PSN is needed to reject late packets of the
  /// previous QP.
  u32 next_first_psn() { return static_cast<u32>(psns_.below(1U << 24)); }
  /// Returns true if an `ignore` fault discards this message.
  [[nodiscard]] bool ignores(std::string_view type, bool is_reply) const {
    return gate_.ignores({{&type, 1}, is_reply});
  }

  const std::vector<verbs::Device*> devices;
  const u32 first_nic;
  sockets::Stack& tcp;
  const SmcParams& params;
  const u32 page_shift;

  std::vector<std::shared_ptr<LinkGroup>> groups;
  u32 handshakes = 0;
  /// Woken when the last handshake ends, and when a link group ends.
  platform::WaitQueue changed;

 private:
  void watch_ports();

  const verbs::MessageGate& gate_;
  std::set<u16> reserved_ports_;
  std::map<u16, u16> last_port_from_;  ///< Where the last search from each port ended.
  u32 users_ = 0;
  u32 tokens_ = 0;
  Random psns_{devices.front()->address().boot_id, path()};
};

}  // namespace qedsim::smc
