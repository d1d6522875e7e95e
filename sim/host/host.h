#pragma once

#include <ranges>

#include "sim/host/adapter.h"

namespace qedsim::sim {

class PeerPort;

/// A machine with its NICs. Accessors that take no NIC refer to nic0. The host of a peer has a
/// PeerPort in place of NICs, and runs no software.
class Host final : public sc_core::sc_module, public Component {
 public:
  Host(const sc_core::sc_module_name& name, HostSpec spec, platform::Cpu& cpu, u16 ethernet_mtu,
       const KernelOptions& options);
  ~Host() override;

  [[nodiscard]] Time local_time() const override { return agenda::now(); }
  [[nodiscard]] const HostParams& params() const { return *spec_.params; }
  [[nodiscard]] const HostSpec& spec() const { return spec_; }
  [[nodiscard]] u16 ethernet_mtu() const { return ethernet_mtu_; }
  HostMemory& memory() { return memory_; }
  /// A range of references, which can be indexed.
  auto adapters() {
    return adapters_ | std::views::transform([](const auto& one) -> Adapter& { return *one; });
  }
  /// Null unless the host is a peer.
  PeerPort* peer_port() { return peer_port_.get(); }
  nic::Nic& nic() { return adapters_.front()->nic; }
  RootComplex& root_complex() { return adapters_.front()->root_complex; }
  BusWatch& bus() { return root_complex().bus(); }
  FirmwareSocket& firmware() { return adapters_.front()->firmware; }
  /// `device`, `cm` and `sockets` must not be called if the host runs a user's driver.
  verbs::Device& device() { return *adapters_.front()->device; }
  cm::Manager& cm() { return *adapters_.front()->cm; }
  sockets::Stack& sockets() { return *adapters_.front()->sockets; }
  verbs::MessageGate& message_gate() { return message_gate_; }

 private:
  HostSpec spec_;
  u16 ethernet_mtu_;
  HostMemory memory_;
  verbs::MessageGate message_gate_;
  std::vector<std::unique_ptr<Adapter>> adapters_;
  std::unique_ptr<PeerPort> peer_port_;
};

}  // namespace qedsim::sim
