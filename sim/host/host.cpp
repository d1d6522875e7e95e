#include "sim/host/host.h"

#include "sim/live_peer/live_port.h"
#include "sim/live_peer/timed_port.h"
#include "sim/rtl_peer/design_port.h"

namespace qedsim::sim {

Host::Host(const sc_core::sc_module_name& name, HostSpec spec, platform::Cpu& cpu, u16 ethernet_mtu,
           const KernelOptions& options)
    : sc_module(name),
      Component(nullptr, spec.name),
      spec_(std::move(spec)),
      ethernet_mtu_(ethernet_mtu),
      memory_(cpu) {
  if (*params().timed) {
    peer_port_ =
        std::make_unique<TimedPort>("nic0", this, spec_.address.mac, ethernet_mtu, options);
    return;
  }
  if (spec_.is_live()) {
    peer_port_ = std::make_unique<LivePort>("nic0", this, spec_.address.mac, ethernet_mtu, options);
    return;
  }
  if (spec_.design) {
    peer_port_ =
        std::make_unique<DesignPort>("nic0", this, spec_.address.mac, ethernet_mtu, options);
    return;
  }
  for (u32 index = 0; index < spec_.nics(); ++index)
    adapters_.push_back(std::make_unique<Adapter>(*this, index, cpu, options));
}

Host::~Host() = default;

}  // namespace qedsim::sim
