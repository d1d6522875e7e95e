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

/// The HPCC ns-3 model's format: a count, then that many lines of
/// `FROM TO PRIORITY PORT BYTES SECONDS`. As there, whatever follows them is ignored.
std::vector<Arrival> read_flow_file(LineReader& file, const Plan& plan);

struct OfferedLoad {
  std::vector<u32> senders;
  /// Each sender has at least one that is not itself.
  std::vector<u32> receivers;
  const SizeDistribution& sizes;
  double load;
  Time duration;
  u32 priority;

  /// Of one sender, in picoseconds.
  [[nodiscard]] double mean_gap(const Plan& plan, u32 sender) const;
};

/// A Poisson process at each sender, with receivers drawn evenly.
std::vector<Arrival> draw_arrivals(const OfferedLoad& offer, const Plan& plan,
                                   const std::string& workload);

}  // namespace qedsim::sim
