// The command-line options of `regress` and `sweep`.
#pragma once

#include <string>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::batch {

inline constexpr u32 kMaxRuns = 100'000;
/// File and folder names within a sweep's output folder.
inline constexpr std::string_view kTableFileName = "sweep.csv";
inline constexpr std::string_view kPlotsFileName = "sweep.html";
inline constexpr std::string_view kSlowdownFileName = "slowdown.csv";
inline constexpr std::string_view kRunsFolderName = "runs";

/// An empty string means that the option was not given.
struct BatchOptions {
  std::vector<std::string> overrides;
  std::vector<std::string> rtl;
  std::string lockstep;
  bool coverage = false;
  std::string seed;
  u32 seeds = 1;
  /// How many runs execute in parallel. 0 means as many as there are cores for, or as many as Slurm
  /// allows.
  u32 jobs = 0;
  /// The processes of each run.
  u32 ranks = 1;
  std::string wall_limit;
  std::string output_folder;
  bool quiet = false;
};

struct RegressOptions : BatchOptions {
  std::vector<std::string> paths;
  std::string junit;
  std::string golden;
  bool update = false;
};

struct SweepOptions : BatchOptions {
  std::string scenario;
  std::vector<std::string> axes;
  std::vector<std::string> metrics;
  bool slurm = false;
  std::vector<std::string> slurm_options;
};

}  // namespace qedsim::batch
