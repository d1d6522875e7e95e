// Scenarios that are drawn from a seed.
#pragma once

#include "testbench/random/trial.h"

namespace qedsim::sim {

/// One parameter of a NIC, and the ends of its range or all its choices.
struct Extremes {
  std::string key;  ///< As a JSON pointer below `nic`.
  std::vector<std::string> values;
};

/// From the declarations. Throws if a parameter has values that nothing here knows.
const std::vector<Extremes>& nic_extremes();

enum class Focus { kNone, kSelectiveRepeat, kCollectives };

/// Two or three hosts of up to four NICs, with several kinds of workload at once, NIC parameters at
/// their extremes, and faults on links and in firmware. The scenario is never refused.
Trial draw_trial(u64 seed, Focus focus = Focus::kNone);

}  // namespace qedsim::sim
