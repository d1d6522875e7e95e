#pragma once

#include "sim/fabric/params.h"
#include "sim/faults/rule.h"
#include "sim/scenario/expectation.h"
#include "sim/scenario/twins.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

/// The keys of a scenario, other than its lists.
struct ScenarioParams : ParamGroup {
  static constexpr u32 kFormatVersion = 2;

  Param<Count> version{
      this, "version", kFormatVersion, {1, kFormatVersion}, "Of the scenario format"};
  Param<Text> description{this, "description", std::nullopt, "What it shows"};
  Param<LargeCount> seed{this, "seed", 1, "All that is random follows from it"};
  Param<Duration> stop{
      this, "stop", 60s, {1ns, 24h}, "Limit on simulated time; a run ends when its workloads do"};
  Param<Choice<rtl::Comparison>> lockstep{
      this, "lockstep", std::nullopt,
      "Compares each twin with its C++ block; with no twin chosen, seats all"};
  NicSettings nic{this, "nic"};
  FabricParams fabric{this, "fabric"};
};

/// A scenario that has been read, checked and planned.
struct Scenario : ScenarioParams {
  /// The built-in name, or the file's without its extension.
  std::string title;
  std::vector<HostSpec> hosts;
  FabricLayout layout;
  std::vector<std::unique_ptr<WorkloadSpec>> workloads;
  std::vector<std::unique_ptr<FaultRule>> faults;
  std::vector<Expectation> expectations;
  TwinChoices twins;

  /// About the input, for the command to print.
  std::vector<std::string> warnings;
  std::vector<InputFile> inputs;
  std::set<std::filesystem::path> sinks;  ///< Relative to the output folder.
  Node resolved_hosts;
  std::optional<Node> links;
};

/// `source` is a file or a built-in name; `overrides` are `KEY=VALUE`. Throws an InputError,
/// which is an IgnoredKeyError for a key that would have no effect.
std::unique_ptr<Scenario> load_scenario(const std::string& source,
                                        const std::vector<std::string>& overrides = {});

/// `file` names the text in messages, and its folder is what input files are relative to.
std::unique_ptr<Scenario> parse_scenario(const std::string& text, const std::filesystem::path& file,
                                         const std::vector<std::string>& overrides = {});

/// With every default and override filled in, so that running it repeats the run.
std::string resolved_yaml(const Scenario& scenario);

}  // namespace qedsim::sim
