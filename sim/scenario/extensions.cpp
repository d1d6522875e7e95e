#include "sim/scenario/extensions.h"

#include "hal/base/ring.h"
#include "hal/wire/net/ethernet.h"
#include "sim/fabric/marking.h"

namespace qedsim::sim {
namespace {

/// The most that any route between two hosts has of each.
struct Diameter {
  Time round_trip{};
  u32 switches = 0;
};

/// The round trip is that of one frame of `bytes` on the wire, and of a short answer.
Diameter diameter_of(const FabricLayout& layout, Time switch_latency, u32 bytes) {
  const auto across = [&](const FabricLayout::Link& link, Diameter near, u32 far) {
    const bool is_switch = !layout.is_host(far);
    return Diameter{near.round_trip + 2 * link.delay + (is_switch ? 2 : 0) * switch_latency +
                        link.rate.time_for(bytes + wire::bytes_on_wire(wire::kMinFrameBytes)),
                    near.switches + (is_switch ? 1 : 0)};
  };
  Diameter longest;
  // Hosts with equal links to one switch have equal routes.
  std::set<std::tuple<u32, BitRate, Time>> seen;
  for (u32 host = 0; host < layout.hosts(); ++host) {
    const FabricLayout::Link& first = layout.link_of(host);
    if (!seen.emplace(first.across_from(host), first.rate, first.delay).second) continue;
    std::vector<std::optional<Diameter>> routes(layout.nodes());
    routes[host].emplace();
    Ring<u32> pending;
    for (pending.push(host); !pending.empty();) {
      const u32 near = pending.pop();
      for (const u32 index : layout.links_at(near)) {
        const u32 far = layout.links()[index].across_from(near);
        if (routes[far]) continue;
        const Diameter route = *(routes[far] = across(layout.links()[index], *routes[near], far));
        if (layout.is_host(far)) {
          longest = {std::max(longest.round_trip, route.round_trip),
                     std::max(longest.switches, route.switches)};
        } else {
          pending.push(far);
        }
      }
    }
  }
  return longest;
}

/// What two such NICs add to a round trip: the payload's way over PCIe, and the blocks that the
/// packet and its feedback pass.
Time time_in_nics(const HostParams& host, u32 bytes) {
  constexpr u32 kOtherCycles = 40;
  const NicSettings& nic = host.nic;
  const Cycle cycles = 2 * (*nic.tx_mac.latency + *nic.rx_mac.latency + *nic.parser.latency) +
                       2 * nic.core_clock().beats(bytes) + kOtherCycles;
  return 2 * *nic.pcie.latency + *host.memory_latency + nic.pcie.rate().time_for(bytes) +
         nic.core_clock().time_of(cycles);
}

void fit_controllers(const Scenario& scenario, std::span<const std::shared_ptr<HostParams>> params,
                     u32 ethernet_mtu) {
  std::optional<Diameter> diameter;
  for (const auto& host : params) {
    transport::CongestionParams& congestion = host->nic.congestion;
    if (congestion.controller() == nullptr) continue;
    const u32 bytes = wire::bytes_on_wire(ethernet_mtu + u32{kSizeOf<wire::EthernetHeader>});
    if (!diameter)
      diameter = diameter_of(scenario.layout, *scenario.fabric.switches.latency, bytes);
    if (!congestion.base_rtt.has_value()) {
      congestion.base_rtt = diameter->round_trip + time_in_nics(*host, bytes);
    }
    if (!congestion.telemetry_slots.has_value()) {
      congestion.telemetry_slots = std::clamp(diameter->switches, 1U, wire::Telemetry::kMaxSlots);
    }
  }
}

/// Marks all above one threshold, if an algorithm asks for that and no host has DCQCN.
void fit_marking(Scenario& scenario) {
  std::optional<u32> per_gbps;
  for (const HostSpec& host : scenario.hosts) {
    if (*host.params->nic.dcqcn.enabled) return;
    per_gbps = std::max(per_gbps, host.params->nic.congestion.signals().mark_above_per_gbps);
  }
  EcnParams& ecn = scenario.fabric.switches.ecn;
  if (!per_gbps || !ecn.pmax.is_default() || (ecn.kmin.is_given() && ecn.kmax.is_given())) return;

  const auto threshold_at = [&](BitRate rate) {
    return *per_gbps * static_cast<double>(rate.bits_per_second) / 1e9;
  };
  const auto [slowest, fastest] =
      std::ranges::minmax(scenario.layout.links(), {}, &FabricLayout::Link::rate);
  const double highest = highest_useful_kmin(scenario.fabric.switches);
  if (ecn.kmax.is_given()) {
    ecn.kmin = *ecn.kmax;
  } else if (!ecn.kmin.is_given() && threshold_at(fastest.rate) > highest) {
    ecn.kmin = static_cast<u32>(std::min(threshold_at(slowest.rate), highest));
  } else if (!ecn.kmin.is_given()) {
    ecn.kmin = static_cast<u32>(threshold_at(100_gbps));
    if (!ecn.reference_rate.is_given()) ecn.reference_rate = 100_gbps;
  }
  ecn.kmax = *ecn.kmin;
}

}  // namespace

void fit_extensions(Scenario& scenario, std::span<const std::shared_ptr<HostParams>> params,
                    Plan& plan) {
  constexpr u32 kUsualPacket = 1084;  // With a path MTU of 1024.
  fit_controllers(scenario, params, plan.ethernet_mtu != 0 ? plan.ethernet_mtu : kUsualPacket);
  fit_marking(scenario);

  const auto cluster = std::make_shared<std::map<wire::Gid, wire::Extensions>>();
  u32 added = 0;
  for (HostSpec& host : scenario.hosts) {
    const NicSettings& nic = host.params->nic;
    if (host.is_peer() || host.has_own_driver || !nic.extensions().any()) continue;
    host.cluster_extensions = cluster;
    for (u32 index = 0; index < host.nics(); ++index) {
      cluster->emplace(host.address_of(index).gid, nic.extensions());
    }
    added = std::max(added, nic.extension_bytes());
    scenario.fabric.switches.stamps_telemetry |= nic.congestion.signals().telemetry;
  }
  if (plan.ethernet_mtu != 0) plan.ethernet_mtu += added;
}

}  // namespace qedsim::sim
