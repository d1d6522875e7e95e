// A topology file has a line of counts, the numbers of the nodes that are switches, and a line for
// each link. As in ns-3, whatever follows the counted links is ignored, because the HPCC model's
// own files keep notes there.
#include <fmt/core.h>

#include <set>

#include "sim/fabric/topologies.h"

namespace qedsim::sim {
namespace {

u64 read_node(const LineReader& file, std::size_t word, u64 nodes) {
  const u64 number = file.read(word, parse_count);
  if (number >= nodes) {
    file.refuse(word, fmt::format("the nodes are numbered from 0 to {}", nodes - 1));
  }
  return number;
}

std::set<u64> read_switch_numbers(LineReader& file, u64 count, u64 nodes) {
  std::set<u64> numbers;
  while (numbers.size() < count) {
    if (!file.next()) file.refuse(0, fmt::format("the file ends before its {} switches", count));
    for (std::size_t word = 0; word < file.words(); ++word) {
      if (numbers.size() == count) {
        file.refuse(word, fmt::format("the first line announces only {} switches", count));
      }
      if (!numbers.insert(read_node(file, word, nodes)).second) {
        file.refuse(word, "this switch is listed twice");
      }
    }
  }
  return numbers;
}

/// A switch with hosts is a tor, a neighbour of a tor is an agg, and the rest are cores.
void name_by_tier(FabricLayout& layout) {
  if (layout.nodes() == layout.hosts() + 1) return layout.rename(layout.hosts(), "sw0");
  constexpr std::array<std::string_view, 3> kTiers{"tor", "agg", "core"};
  std::vector<u8> depth(layout.nodes(), kTiers.size());
  std::fill_n(depth.begin(), layout.hosts(), 0);
  for (u8 below = 0; below < 2; ++below) {
    for (const FabricLayout::Link& link : layout.links()) {
      for (const u32 node : {link.one, link.other}) {
        if (depth[link.across_from(node)] == below)
          depth[node] = std::min<u8>(depth[node], below + 1);
      }
    }
  }
  std::array<u32, kTiers.size()> counts{};
  for (u32 node = layout.hosts(); node < layout.nodes(); ++node) {
    const u32 tier = depth[node] - 1U;
    layout.rename(node, fmt::format("{}{}", kTiers[tier], counts[tier]++));
  }
}

}  // namespace

void read_topology_file(LineReader& file, FabricLayout& layout) {
  file.expect("NODES SWITCHES LINKS");
  const std::string origin = file.origin(0);
  const u64 nodes = file.read(0, parse_count);
  const u64 switches = file.read(1, parse_count);
  const u64 links = file.read(2, parse_count);
  if (switches > std::min<u64>(nodes, kMaxSwitches)) {
    file.refuse(1, fmt::format("more switches than nodes, or than the limit of {}", kMaxSwitches));
  }
  if (nodes - switches != layout.hosts()) {
    file.refuse(0, fmt::format("the file has {} hosts, and the scenario has {}", nodes - switches,
                               layout.hosts()));
  }

  const std::set<u64> switch_numbers = read_switch_numbers(file, switches, nodes);
  std::vector<u32> node_of;
  std::map<u64, u32> hosts;
  for (u64 number = 0; number < nodes; ++number) {
    node_of.push_back(switch_numbers.contains(number)
                          ? layout.add_switch({})
                          : hosts.emplace(number, hosts.size()).first->second);
  }
  layout.number_hosts(std::move(hosts));

  for (u64 i = 0; i < links; ++i) {
    file.expect("NODE NODE RATE DELAY ERROR_RATE");
    const FabricLayout::Link link{node_of[read_node(file, 0, nodes)],
                                  node_of[read_node(file, 1, nodes)], file.read(2, parse_rate),
                                  file.read(3, parse_time), file.read(4, Fraction::parse)};
    if (link.loss > 1) file.refuse(4, "an error rate is at most 1");
    if (link.loss > 0 && layout.is_host(link.one) && layout.is_host(link.other)) {
      file.refuse(4, "an error rate needs a switch at one end; use a drop fault here");
    }
    add_checked_link(layout, link, file.origin(0));
  }
  require_connected(layout, origin);
  name_by_tier(layout);
}

}  // namespace qedsim::sim
