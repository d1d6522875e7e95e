// Where the flows of a `flows` workload come from.
#pragma once

#include "sim/workloads/flows/size_distribution.h"
#include "sim/workloads/pairing.h"

namespace qedsim::sim {

inline constexpr u64 kMaxArrivals = 10'000'000;

/// The size of a flow that ends only when its workload winds down.
inline constexpr u64 kEndlessFlow = SizeDistribution::kMaxFlowBytes;

/// The ids of a flow's triggers, in the sense of htsim.
struct FlowTriggers {
  static constexpr u32 kNone = 0;

  [[nodiscard]] bool waits() const { return start != kNone; }

  /// The flow arrives when this one has had so many `activations`.
  u32 start = kNone;
  u32 activations = 0;
  /// It activates these when it has completed, and when its last byte has landed.
  u32 send_done = kNone;
  u32 recv_done = kNone;
};

struct Arrival {
  HostPair hosts;
  u32 priority;
  u64 bytes;
  /// If it waits for a trigger, this only gives it a place among the others.
  Time time;
  FlowTriggers triggers;
  /// Unless it is 0, the flows that have the same take turns on one QP.
  u32 connection = 0;
};

// These are for the readers of files, and throw an InputError.
u64 parse_flow_size(std::string_view word);
/// Rounds to whole nanoseconds, since scripts print more digits than that.
Time start_after(double nanoseconds);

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
