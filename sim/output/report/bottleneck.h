// Finds the part that limited a workload's throughput.
#pragma once

#include <set>

#include "sim/output/report/history.h"

namespace qedsim::sim {

/// The utilisation of a port from one switch to another.
inline constexpr std::string_view kTrunkLoad = "trunk";

struct Suspect {
  const History::Curve* curve;
  double load;
};

struct Bottleneck {
  /// The most likely bottleneck. It is empty if no part had any load.
  std::optional<Suspect> suspect;
  /// If false, `suspect` is only the most loaded part, and the workload was bound by latency.
  bool is_saturated = false;
  /// The fraction of the time in which nothing happened.
  double idle = 0;
};

/// Whether `metric` is a utilisation that `find_bottleneck` considers.
bool is_load(std::string_view metric);

/// Examines the switches and `nics`, each a NIC or a whole host, from `start` to `finish`. `blocks`
/// lists a NIC's blocks in the order in which a packet passes them.
Bottleneck find_bottleneck(const History::Summary& history, Time start, Time finish,
                           const std::set<std::string>& nics, std::span<const std::string> blocks);

}  // namespace qedsim::sim
