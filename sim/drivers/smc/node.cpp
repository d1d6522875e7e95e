#include "sim/drivers/smc/node.h"

#include "sim/drivers/smc/link_group.h"

namespace qedsim::smc {

Node::Node(Component* host, std::string name, std::vector<verbs::Device*> nics, u32 tcp_nic,
           sockets::Stack& tcp_stack, const verbs::MessageGate& message_gate,
           const SmcParams& smc_params, u32 page_size)
    : Counters(host, std::move(name)),
      devices(std::move(nics)),
      first_nic(tcp_nic),
      tcp(tcp_stack),
      params(smc_params),
      page_shift(static_cast<u32>(std::countr_zero(page_size))),
      gate_(message_gate) {}

void Node::watch_ports() {
  for (u32 nic = 0; nic < devices.size(); ++nic) {
    devices[nic]->on_event([nic, weak = weak_from_this()](hsi::DeviceEvent event) {
      const std::shared_ptr<Node> node = weak.lock();
      const bool is_up = event == hsi::DeviceEvent::kPortUp;
      if (!node || (!is_up && event != hsi::DeviceEvent::kPortDown)) return;
      for (const auto& group : node->groups) group->on_port_change(nic, is_up);
    });
  }
}

void Node::leave() {
  if (--users_ != 0 || !cpu().wait_until(changed, [&] { return handshakes == 0; })) return;
  for (const auto& group : groups) group->retire();
  std::ignore = cpu().wait_until(changed, [&] { return groups.empty() || users_ != 0; });
}

wire::smc::PeerId Node::id() const {
  // The instance number lets a peer distinguish a restarted stack from the earlier one, with which
  // it may still have link groups.
  const verbs::PortAddress& port = devices[first_nic]->address();
  const u32 instance = port.boot_id + 1;
  wire::smc::PeerId id{static_cast<u8>(instance >> 8), static_cast<u8>(instance)};
  std::ranges::copy(port.mac, id.begin() + 2);
  return id;
}

std::optional<u16> Node::reserve_port(u16 port) {
  if (reserved_ports_.size() == std::numeric_limits<u16>::max()) return std::nullopt;
  u16& next = last_port_from_.try_emplace(port, port).first->second;
  while (next == 0 || !reserved_ports_.insert(next).second) ++next;
  return next;
}

}  // namespace qedsim::smc
