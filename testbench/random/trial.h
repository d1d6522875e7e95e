// Runs a whole scenario in a process of its own, and judges it more strictly than `passed` does.
#pragma once

#include "sim/app/run/results.h"

namespace qedsim::sim {

/// A scenario, as JSON, and what in it may make a workload fail.
struct Trial {
  Json scenario;
  /// A timeout or a count of retries is so low that a healthy connection may be given up.
  bool is_impatient = false;
  /// TCP waits longer to resend than MPA waits for its handshake, so a lost frame may be fatal.
  bool is_slow_to_resend = false;
  /// Frames are corrupted twice, so MPA may meet a bad CRC, which can end its connection.
  bool may_have_bad_fpdus = false;
  /// `stop` comes early, to see that everything can be taken down at any moment.
  bool is_cut_short = false;
};

struct Verdict {
  /// Wrong bytes, hangs, leaks, stray DMA, crashes, and failures that nothing explains.
  std::vector<std::string> complaints;
  /// `faults` of the results.
  Json faults;
  bool all_ended_well = false;
};

/// Throws an InputError if the scenario is refused.
std::unique_ptr<Scenario> parse_trial(const Trial& trial);
Verdict run_trial(const Trial& trial);
/// The complaints, and the scenario as `qedsim run` takes it.
std::string describe(const Trial& trial, const Verdict& verdict);

inline bool is_slow() { return std::getenv("QEDSIM_SLOW") != nullptr; }

}  // namespace qedsim::sim
