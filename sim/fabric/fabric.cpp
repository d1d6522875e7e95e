#include "sim/fabric/fabric.h"

namespace qedsim::sim {
namespace {

std::vector<wire::MacAddress> addresses_of(std::span<const Fabric::Station> stations) {
  std::vector<wire::MacAddress> addresses;
  for (const Fabric::Station& station : stations) addresses.push_back(station.mac);
  return addresses;
}

/// A switch has seen a link go up or down. The routing of every rank must learn of it.
struct Reroute {
  static constexpr Topic kTopic = Topic::kReroute;
  Time time;
  u32 link;
  bool up;
  /// A switch looks at the routes only when it has a frame to forward.
  Time due = kForever;
};

}  // namespace

Fabric::Fabric(const FabricParams& params, const FabricLayout& layout,
               std::span<const Station> stations, Border& border, u64 seed,
               const KernelOptions& options)
    : state_{params,
             layout,
             {layout, addresses_of(stations), *params.reroute_after},
             seed,
             [&border](u32 link, bool up, Time time) {
               border.broadcast(Reroute{time, link, up});
             }},
      crossings_(border, 2 * layout.links().size()) {
  border.on<Reroute>([this](const Reroute& note, ByteView /*payload*/) {
    state_.routing.report(note.link, note.up, note.time);
  });
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    if (!border.owns(node)) continue;
    switches_[node] = std::make_unique<Switch>(layout.name(node).c_str(), state_, node, options);
  }
  const auto end_at = [&](u32 node) {
    if (layout.is_host(node)) return stations[node];
    return Station{layout.name(node), border.owns(node) ? &switches_[node]->add_port() : nullptr};
  };
  for (const FabricLayout::Link& link : layout.links()) {
    const Station one = end_at(link.one);
    const Station other = end_at(link.other);
    add_strand(link, link.one, one, other);
    add_strand(link, link.other, other, one);
  }
}

void Fabric::add_strand(const FabricLayout::Link& link, u32 from_node, const Station& from,
                        const Station& to) {
  const auto index = static_cast<u32>(strands_.size());
  const u32 to_node = link.across_from(from_node);
  const auto add = [&](platform::EthernetPort* far_end) -> Strand& {
    return strands_.emplace_back(Strand::End{from_node, from.name}, Strand::End{to_node, to.name},
                                 link, far_end);
  };
  if (from.port != nullptr) {
    return from.port->plug(add(to.port != nullptr ? to.port : &crossings_.exit_to(to_node, index)));
  }
  add(nullptr);
  if (to.port != nullptr) crossings_.enter_at(*to.port, index);
}

}  // namespace qedsim::sim
