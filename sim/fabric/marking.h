#pragma once

#include "sim/fabric/params.h"

namespace qedsim::sim {

/// RED's thresholds at one port, in bytes.
struct MarkingThresholds {
  double kmin = 0;
  double kmax = 0;
};

/// Applies `reference_rate` to the thresholds that are given, and derives the others.
MarkingThresholds marking_thresholds(const SwitchParams& params, BitRate port_rate);

/// Marks must come first, so they start by half of the queue at which a lone sender would be paused
/// or would lose frames.
double highest_useful_kmin(const SwitchParams& params);

}  // namespace qedsim::sim
