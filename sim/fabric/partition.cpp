#include "sim/fabric/partition.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace qedsim::sim {
namespace {

class Partitioner {
 public:
  Partitioner(const FabricLayout& layout, u32 parts)
      : layout_(layout), part_of_(layout.nodes(), kUnplaced), nodes_in_(parts) {}

  /// A group goes to the part in which the middle of its weight falls, but no part is skipped.
  void place_hosts(std::span<const HostGroup> groups) {
    u64 total = 0;
    for (const HostGroup& group : groups) total += group.weight;
    u64 before = 0;
    u32 opened = 0;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const u64 fair = (2 * before + groups[i].weight) * parts() / (2 * total);
      if (opened < parts() && (fair >= opened || groups.size() - i <= parts() - opened)) ++opened;
      for (const u32 node : groups[i].nodes) place(node, opened - 1);
      before += groups[i].weight;
    }
  }

  void place_switches() {
    const auto hosts = std::views::iota(0U, layout_.hosts());
    for (std::set<u32> tier = unplaced_neighbours({hosts.begin(), hosts.end()}); !tier.empty();
         tier = unplaced_neighbours(tier)) {
      std::vector<u64> room(parts(), divide_up(tier.size(), u64{parts()}));
      for (const u32 node : tier) {
        const u32 part = best_part_for(node, room);
        --room[part];
        place(node, part);
      }
    }
    // What remains has no path to any host.
    std::ranges::replace(part_of_, kUnplaced, 0U);
  }

  std::vector<u32> result() && { return std::move(part_of_); }

 private:
  static constexpr u32 kUnplaced = ~u32{0};

  [[nodiscard]] u32 parts() const { return static_cast<u32>(nodes_in_.size()); }

  void place(u32 node, u32 part) {
    part_of_[node] = part;
    ++nodes_in_[part];
  }

  [[nodiscard]] std::set<u32> unplaced_neighbours(const std::set<u32>& nodes) const {
    std::set<u32> found;
    for (const u32 node : nodes) {
      for (const u32 link : layout_.links_at(node)) {
        const u32 neighbour = layout_.links()[link].across_from(node);
        if (part_of_[neighbour] == kUnplaced) found.insert(neighbour);
      }
    }
    return found;
  }

  [[nodiscard]] u32 best_part_for(u32 node, std::span<const u64> room) const {
    std::vector<u32> cables(parts());
    for (const u32 link : layout_.links_at(node)) {
      const u32 part = part_of_[layout_.links()[link].across_from(node)];
      if (part != kUnplaced) ++cables[part];
    }
    return std::ranges::max(std::views::iota(0U, parts()), {}, [&](u32 part) {
      return std::tuple(room[part] != 0, nodes_in_[part] == 0, cables[part], -nodes_in_[part]);
    });
  }

  const FabricLayout& layout_;
  std::vector<u32> part_of_;
  std::vector<i64> nodes_in_;  ///< By part.
};

}  // namespace

std::vector<u32> partition(const FabricLayout& layout, std::span<const HostGroup> groups,
                           u32 parts) {
  Partitioner partitioner(layout, parts);
  partitioner.place_hosts(groups);
  partitioner.place_switches();
  return std::move(partitioner).result();
}

}  // namespace qedsim::sim
