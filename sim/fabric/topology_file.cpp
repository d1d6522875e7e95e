// A topology file of the ns-3 models has a line of counts, the numbers of the nodes that are
// switches, and a line for each link. As in ns-3, whatever follows the counted links is ignored,
// because the HPCC model's own files keep notes there.
#include "sim/fabric/topology_file.h"

#include <fmt/core.h>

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

/// The NVSwitches are listed first.
void read_switch_numbers(LineReader& file, u64 nv_switches, u64 switches, Wiring& wiring) {
  const u64 count = nv_switches + switches;
  for (u64 listed = 0; listed < count;) {
    if (!file.next()) file.refuse(0, fmt::format("the file ends before its {} switches", count));
    for (std::size_t word = 0; word < file.words(); ++word, ++listed) {
      if (listed == count) {
        file.refuse(word, fmt::format("the first line announces only {} switches", count));
      }
      const u64 number = read_node(file, word, wiring.nodes);
      if (wiring.switches.contains(number) || wiring.nv_switches.contains(number)) {
        file.refuse(word, "this switch is listed twice");
      }
      (listed < nv_switches ? wiring.nv_switches : wiring.switches).insert(number);
    }
  }
}

Wiring::Link read_link(LineReader& file, const Wiring& wiring) {
  file.expect("NODE NODE RATE DELAY ERROR_RATE");
  Wiring::Link link{read_node(file, 0, wiring.nodes), read_node(file, 1, wiring.nodes),
                    file.read(2, parse_rate),         file.read(3, parse_time),
                    file.read(4, Fraction::parse),    file.origin(0)};
  if (link.one == link.other) file.refuse(0, "the link joins a node to itself");
  if (link.loss > 1) file.refuse(4, "an error rate is at most 1");
  return link;
}

void read_links(LineReader& file, u64 count, Wiring& wiring) {
  for (u64 i = 0; i < count; ++i) {
    Wiring::Link link = read_link(file, wiring);
    const auto touches = [&](const std::set<u64>& nodes) {
      return nodes.contains(link.one) || nodes.contains(link.other);
    };
    if (touches(wiring.nv_switches)) continue;
    if (link.loss > 0 && !touches(wiring.switches)) {
      file.refuse(4, "an error rate needs a switch at one end; use a drop fault here");
    }
    wiring.links.push_back(std::move(link));
  }
  if (wiring.nv_switches.empty()) return;
  wiring.warnings.push_back(fmt::format(
      "{}: the {} NVSwitches and their {} links are left out, as qedsim has no NVLink; traffic "
      "between the GPUs of one server goes through their NICs and the fabric",
      wiring.origin, wiring.nv_switches.size(), count - wiring.links.size()));
}

}  // namespace

FileFormat topology_format_of(LineReader& file) {
  file.next_row_of_any_form();
  Cells cells;
  for (std::size_t word = 0; word < file.words(); ++word)
    cells.push_back(file.read(word, std::identity()));
  std::erase(cells, "");
  if (!cells.empty() && is_among(cells.front(), "nodes tiers podsize")) return FileFormat::kHtsim;
  return cells.size() >= 5 ? FileFormat::kSimai : FileFormat::kHpcc;
}

Wiring read_topology_file(LineReader& file, FileFormat format) {
  if (format == FileFormat::kHtsim) return read_htsim_topology(file);
  const bool is_simai = format == FileFormat::kSimai;
  file.expect(is_simai ? "NODES GPUS_PER_SERVER NVSWITCHES SWITCHES LINKS GPU_TYPE"
                       : "NODES SWITCHES LINKS");
  Wiring wiring{.origin = file.origin(0), .nodes = file.read(0, parse_count)};
  if (is_simai) wiring.per_server = file.read(1, parse_count);
  if (wiring.per_server == 0 || wiring.per_server > 1024)
    file.refuse(1, "a server has 1 to 1024 GPUs");
  const u64 nv_switches = is_simai ? file.read(2, parse_count) : 0;
  if (nv_switches > wiring.nodes) file.refuse(2, "more NVSwitches than nodes");
  const std::size_t at = is_simai ? 3 : 1;
  const u64 switches = file.read(at, parse_count);
  const u64 links = file.read(at + 1, parse_count);
  if (switches > std::min<u64>(wiring.nodes - nv_switches, kMaxSwitches)) {
    file.refuse(at, fmt::format("more switches than nodes, or than the limit of {}", kMaxSwitches));
  }
  read_switch_numbers(file, nv_switches, switches, wiring);
  read_links(file, links, wiring);
  return wiring;
}

}  // namespace qedsim::sim
