// Runs one scenario, and writes its output folder.
#pragma once

#include "rtl/seat/cosimulation.h"
#include "sim/app/run/recording_options.h"
#include "sim/app/run/results.h"
#include "sim/output/recorders/wave_selection.h"

namespace qedsim::sim {

struct RunOptions {
  std::filesystem::path output_folder;
  RecordingOptions recording;
  std::optional<WaveOptions> waves;
  LogLevel log_level = LogLevel::kWarning;
  std::vector<std::string> log_rules;
  KernelOptions kernel;
  rtl::CosimulationOptions twins;
  /// `wall_s` counts from this.
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  /// Called after all input has been checked, and before any file is touched.
  std::function<void()> before_writing;
  /// Called with a message for each user's file that is renamed to make way for an output.
  std::function<void(const std::string&)> notice;
};

/// Builds the scenario without running it or writing anything. Throws the InputError that a run
/// would throw.
void check_scenario(const Scenario& scenario, rtl::CosimulationOptions options = {});

/// Returns the contents of `results.json`, plus the key `rtl` of `run.json`, and `causes`: the
/// first entries of `failures`, which are those of RTL and of peers. All input is checked
/// before any file is touched. This is collective, and only the first rank gets the results.
Json run_scenario(
    const Scenario& scenario, const RunOptions& options, Ranks& ranks,
    const std::function<std::optional<Simulation::Ending>(const Simulation&, Time)>& monitor);

}  // namespace qedsim::sim
