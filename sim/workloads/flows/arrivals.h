// Where the flows of a `flows` workload come from.
#pragma once

#include "sim/workloads/flows/size_distribution.h"
#include "sim/workloads/pairing.h"

namespace qedsim::sim {

inline constexpr u64 kMaxArrivals = 10'000'000;

struct Arrival {
  HostPair hosts;
  u32 priority;
  u64 bytes;
  Time time;
};

/// Reads the HPCC ns-3 model's format: a count, and then that many lines of
/// `FROM TO PRIORITY PORT BYTES SECONDS`. As in that model, whatever follows them is ignored.
std::vector<Arrival> read_flow_file(LineReader& file, const Plan& plan);

struct OfferedLoad {
  std::vector<u32> senders;
  /// For each sender, at least one of them is another host.
  std::vector<u32> receivers;
  const SizeDistribution& sizes;
  double load;
  Time duration;
  u32 priority;

  /// The mean time between two flows of one sender, in picoseconds.
  [[nodiscard]] double mean_gap(const Plan& plan, u32 sender) const;
};

/// Flows arrive at each sender as a Poisson process, and their receivers are drawn uniformly.
std::vector<Arrival> draw_arrivals(const OfferedLoad& offer, const Plan& plan,
                                   const std::string& workload);

}  // namespace qedsim::sim
