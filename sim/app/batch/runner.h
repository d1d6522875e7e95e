// Runs of `qedsim run` in processes of their own, since SystemC elaborates only once in each.
#pragma once

#include <filesystem>

#include "sim/app/batch/options.h"
#include "sim/app/batch/outcome.h"
#include "sim/app/batch/processes.h"
#include "sim/scenario/scenario.h"

namespace qedsim::batch {

struct Run {
  /// A file or a built-in name.
  std::string scenario;
  /// Besides those of the whole batch.
  std::vector<std::string> overrides;
  u64 seed = 0;
  std::filesystem::path folder;
  /// If there is one, this file is run. It is `scenario` as it was read, with every override.
  std::filesystem::path snapshot;

  Outcome outcome = Outcome::kNotRun;
  /// Why it has not passed, in lines.
  std::string reason;
  double seconds = 0;

  /// Whether the simulation came to its own end, so that another attempt would give the same.
  [[nodiscard]] bool has_verdict() const {
    return outcome == Outcome::kPassed || outcome == Outcome::kFailed;
  }
  /// Takes the outcome and the reason from `results.json`, which it returns; null if there is none.
  sim::Json read_results();
  /// The same, for a process that has just ended, and which may have left none.
  sim::Json conclude(const Exit& exit);
};

/// Applies a batch's options to each of its runs.
class Runner {
 public:
  /// Throws an InputError for a bad option.
  explicit Runner(const BatchOptions& options);

  /// As the run will see it, but for its seed. Throws an InputError.
  [[nodiscard]] std::unique_ptr<sim::Scenario> load(const Run& run) const;
  /// Of the first of a scenario's runs.
  [[nodiscard]] u64 first_seed(const sim::Scenario& scenario) const;

  /// What to start, with `extra` options of `run`.
  [[nodiscard]] Command command(const Run& run, const Command& extra = {}) const;
  /// What a person types to repeat it, with the command `verb`.
  [[nodiscard]] std::string repeat(const Run& run, const std::string& verb = "run",
                                   const Command& extra = {}) const;

  /// Gives each its outcome, and tells `done` its index and its results, which may be null.
  void run_all(Processes& processes, std::span<Run* const> runs, const Command& extra,
               const std::function<void(std::size_t, const sim::Json&)>& done) const;

 private:
  /// The words that name the scenario and change it.
  [[nodiscard]] Command scenario_words(const Run& run) const;

  const BatchOptions& options_;
  std::optional<u64> seed_;
  std::optional<Time> wall_limit_;
  /// A scenario is loaded for each point of a sweep, and its warnings are printed once.
  mutable std::set<std::string> warned_;
};

}  // namespace qedsim::batch
