// Which of the loaded parts has held a workload back.
#pragma once

#include <set>

#include "sim/output/report/history.h"

namespace qedsim::sim {

/// A port from one switch to another, as a share of its rate.
inline constexpr std::string_view kTrunkLoad = "trunk";

struct Suspect {
  const History::Curve* curve;
  double load;
};

struct Bottleneck {
  /// Empty if nothing was loaded at all.
  std::optional<Suspect> suspect;
  /// Otherwise `suspect` is merely the most loaded part, and the workload was bound by latency.
  bool is_saturated = false;
  /// The share of the time in which nothing at all happened.
  double idle = 0;
};

/// Whether the curves of that metric are shares of time, which `find_bottleneck` weighs.
bool is_load(std::string_view metric);

/// Looks at the time from `start` to `finish`, and at the switches and the NICs of `hosts`.
/// `blocks` has a NIC's blocks in the order in which a packet meets them.
Bottleneck find_bottleneck(const History::Summary& history, Time start, Time finish,
                           const std::set<std::string>& hosts, std::span<const std::string> blocks);

}  // namespace qedsim::sim
