// One run, from a scenario to an output folder.
#pragma once

#include "rtl/seat/cosimulation.h"
#include "sim/app/run/recording_options.h"
#include "sim/app/run/results.h"
#include "sim/output/recorders/vcd_writer.h"

namespace qedsim::sim {

struct RunOptions {
  std::filesystem::path output_folder;
  RecordingOptions recording;
  std::optional<VcdOptions> vcd;
  LogLevel log_level = LogLevel::kWarning;
  std::vector<std::string> log_rules;
  KernelOptions kernel;
  rtl::CosimulationOptions twins;
  /// Called when all input has been checked, and no file is touched yet.
  std::function<void()> before_writing;
  /// Told of each file of the user's that is moved out of the way.
  std::function<void(const std::string&)> notice;
};

/// Builds the scenario, and throws the InputError that running it would, but writes nothing.
void check_scenario(const Scenario& scenario);

/// Returns what it has written to `results.json`, with the key `rtl` of `run.json`. All input is
/// checked before any file is touched.
Json run_scenario(
    const Scenario& scenario, const RunOptions& options,
    const std::function<std::optional<Simulation::Ending>(const Simulation&, Time)>& monitor);

}  // namespace qedsim::sim
