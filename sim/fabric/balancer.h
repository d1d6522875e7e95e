#pragma once

#include <span>
#include <vector>

#include "hal/base/random.h"
#include "sim/fabric/layout.h"
#include "sim/fabric/params.h"

namespace qedsim::sim {

/// Chooses, for one switch, among the ports that lie on equally short paths to a frame's
/// destination. Its table has a fixed size, as a real switch's has, so flows may share an entry.
/// An entry names no port, and so stays valid when routes change.
class Balancer {
 public:
  static constexpr u32 kTableEntries = 4096;

  explicit Balancer(const SwitchParams& params) : params_(params) {}

  /// Returns one of `ports`. `flow` is the frame's flow hash, and `wait_at(port)` says how long the
  /// frame would wait there.
  u32 choose(std::span<const u32> ports, u64 flow, Time now, const auto& wait_at) {
    if (*params_.balancing == Balancing::kEcmp) return ports[flow % ports.size()];
    if (*params_.balancing == Balancing::kFlowlet) return ports[flowlet(flow, now) % ports.size()];
    const std::size_t turn = next_turn(flow, ports.size());
    if (*params_.balancing == Balancing::kSpray) return ports[turn];

    // The search starts at the flow's turn, so that ports with equal waits are sprayed over.
    std::pair best(wait_at(ports[turn]), ports[turn]);
    for (std::size_t i = 1; i < ports.size(); ++i) {
      const u32 port = ports[(turn + i) % ports.size()];
      if (const Time wait = wait_at(port); wait < best.first) best = {wait, port};
    }
    return best.second;
  }

 private:
  struct Entry {
    Time last_frame{};
    u64 count = 0;  ///< Of flowlets, or of frames.
  };

  Entry& entry_of(u64 flow);
  /// A hash that stays the same until the flow has paused for `flowlet_gap`.
  u64 flowlet(u64 flow, Time now);
  /// Takes each of the `ports` once in every round.
  std::size_t next_turn(u64 flow, std::size_t ports);

  const SwitchParams& params_;
  std::vector<Entry> table_;  ///< Empty until it is needed.
};

/// A gap after which a frame overtakes its flow's last one only if that has queued behind more than
/// 1 MiB on the slowest link between switches.
Time default_flowlet_gap(const FabricLayout& layout);

}  // namespace qedsim::sim
