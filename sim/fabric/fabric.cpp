#include "sim/fabric/fabric.h"

namespace qedsim::sim {
namespace {

std::vector<wire::MacAddress> addresses_of(std::span<const Fabric::Station> stations) {
  std::vector<wire::MacAddress> addresses;
  for (const Fabric::Station& station : stations) addresses.push_back(station.mac);
  return addresses;
}

}  // namespace

Fabric::Fabric(const FabricParams& params, const FabricLayout& layout,
               std::span<const Station> stations, u64 seed, const KernelOptions& options)
    : state_{params, layout, {layout, addresses_of(stations), *params.reroute_after}, seed} {
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    state_.switches.push_back(
        std::make_unique<Switch>(layout.name(node).c_str(), state_, node, options));
  }
  const auto end_at = [&](u32 node) {
    if (layout.is_host(node)) return stations[node];
    return Station{layout.name(node), &state_.switches[node - layout.hosts()]->add_port()};
  };
  for (const FabricLayout::Link& link : layout.links()) {
    const Station one = end_at(link.one);
    const Station other = end_at(link.other);
    one.port->plug(strands_.emplace_back(one.name, other.name, link.rate, link.delay, *other.port));
    other.port->plug(strands_.emplace_back(other.name, one.name, link.rate, link.delay, *one.port));
  }
}

}  // namespace qedsim::sim
