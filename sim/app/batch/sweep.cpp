#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "hal/base/ledger.h"
#include "sim/app/batch/commands.h"
#include "sim/app/batch/console.h"
#include "sim/app/batch/files.h"
#include "sim/app/batch/merged_coverage.h"
#include "sim/app/batch/metrics.h"
#include "sim/app/batch/slurm.h"
#include "sim/app/batch/sweep_slowdown.h"
#include "sim/app/run/cosimulation.h"
#include "sim/scenario/ignored_keys.h"

namespace qedsim::batch {
namespace {

u64 digest_of_file(const std::filesystem::path& path) {
  return sim::InputFile::of(path, read_file(path, 1_GiB)).crc64;
}

/// A hash of everything that determines a run's results. It names the run's folder, so results
/// found there can be reused: they never come from another scenario, input file or build.
std::string fingerprint_of(const sim::Scenario& scenario, std::string_view resolved) {
  static const u64 kProgram = digest_of_file(own_program());
  std::string text = fmt::format("{} {}", kProgram, resolved);
  for (const sim::InputFile& input : scenario.inputs) text += fmt::format(" {}", input.crc64);
  const ByteView bytes(reinterpret_cast<const u8*>(text.data()), text.size());
  return fmt::format("{:016x}", sim::InputFile::of(".", bytes).crc64);
}

class Sweep {
 public:
  explicit Sweep(const SweepOptions& options);

  SweepSummary run();

 private:
  void add_point(std::size_t point);
  std::unique_ptr<sim::Scenario> load_point(Run& run);
  void prepare_output(const sim::Scenario& scenario);
  void check_inputs(const sim::Scenario& scenario) const;
  /// Loads any results that the unfinished trials have on disk. Returns the trials that still have
  /// no verdict.
  std::vector<Trial*> collect();
  void run_locally(Processes& processes, std::span<Trial* const> trials);
  void run_on_slurm(Processes& processes);
  void record(Trial& trial, const sim::Json& results);
  void measure(Trial& trial, const sim::Json& results) const;
  void announce(const Trial& trial) const;
  void print_line(const std::string& line) const;
  void save_progress();

  const SweepOptions& options_;
  Runner runner_;
  Grid grid_;
  SweepTable table_{grid_};
  std::optional<FolderLock> lock_;
  std::optional<Ledger> ledger_;
  /// The keys that have had no effect at any point so far: each key's path and its error message.
  std::optional<std::map<std::string, std::string>> always_ignored_;
  std::deque<Trial> trials_;
  std::map<std::filesystem::path, Trial*> by_folder_;
  std::chrono::steady_clock::time_point next_save_;
};

Sweep::Sweep(const SweepOptions& options)
    : options_(options), runner_(options), grid_(options.axes, kMaxRuns / options.seeds) {
  if (std::ranges::count(grid_.keys(), "seed") != 0 &&
      (options.seeds != 1 || !options.seed.empty())) {
    throw InputError("--vary seed", "cannot go with --seed or --seeds");
  }
  for (std::size_t point = 0; point < grid_.size(); ++point) add_point(point);
  // If no point is valid, the command line itself is wrong.
  if (by_folder_.empty()) throw InputError(trials_.front().run.reason);
  if (!always_ignored_->empty()) throw InputError(always_ignored_->begin()->second);
  const auto is_covered = [](const Trial& trial) { return trial.run.records_coverage; };
  if (options.coverage && std::ranges::none_of(trials_, is_covered)) sim::refuse_coverage();
}

/// A key may have an effect at only some points, such as `ack_timeout` in a sweep over protocols.
/// Such a key is removed at the other points. A varied key is never removed, because its column in
/// the table would then be wrong.
std::unique_ptr<sim::Scenario> Sweep::load_point(Run& run) {
  std::map<std::string, std::string> ignored;
  while (true) {
    try {
      auto scenario = runner_.load(run);
      if (!always_ignored_) always_ignored_ = ignored;
      std::erase_if(*always_ignored_,
                    [&](const auto& key) { return !ignored.contains(key.first); });
      return scenario;
    } catch (const sim::IgnoredKeyError& error) {
      const auto is_its_origin = [&](const std::string& setting) {
        return error.key().origin == "--set " + setting;
      };
      if (std::ranges::any_of(run.overrides, is_its_origin)) throw;
      ignored[error.key().path] = error.what();
      run.overrides.push_back(error.key().path + "=");
    }
  }
}

void Sweep::add_point(std::size_t point) {
  Run run{options_.scenario, grid_.overrides_at(point)};
  std::unique_ptr<sim::Scenario> scenario;
  std::string rtl_digest;
  try {
    scenario = load_point(run);
    rtl_digest = sim::digest_of_users_rtl(*scenario);
  } catch (const InputError& error) {
    run.outcome = Outcome::kBadInput;
    run.reason = error.what();
    return table_.rows.push_back({point, &trials_.emplace_back(Trial{run})});
  }
  if (by_folder_.empty()) prepare_output(*scenario);
  check_inputs(*scenario);
  const std::string resolved = sim::resolved_yaml(*scenario);
  // A run that was done without coverage cannot stand in for one with it.
  run.records_coverage = options_.coverage && sim::has_rtl(*scenario);
  if (run.records_coverage) rtl_digest += " coverage";
  const std::filesystem::path folder =
      table_.folder / kRunsFolderName / fingerprint_of(*scenario, resolved + rtl_digest);
  // Save a copy, because the runs may start hours later, after the user has edited the scenario.
  run.snapshot = folder / "point.yaml";
  make_folder(folder);
  replace_file(run.snapshot, resolved);
  std::vector<std::string> flow_workloads;
  for (const auto& workload : scenario->workloads) {
    if (sim::has_slowdown_by_size(*workload)) flow_workloads.push_back(*workload->name);
  }
  for (u32 i = 0; i < options_.seeds; ++i) {
    run.seed = runner_.first_seed(*scenario) + i;
    run.folder = folder / fmt::format("seed{}", run.seed);
    Trial*& trial = by_folder_[run.folder];
    if (trial == nullptr) trial = &trials_.emplace_back(Trial{run, flow_workloads});
    table_.rows.push_back({point, trial});
  }
}

void Sweep::prepare_output(const sim::Scenario& scenario) {
  table_.folder =
      options_.output_folder.empty() ? "out/" + scenario.title + "-sweep" : options_.output_folder;
  table_.title = "Sweep of " + scenario.title;
  if (scenario.description.has_value()) table_.description = *scenario.description;
  table_.metrics = choose_metrics(options_.metrics, scenario);
  lock_.emplace(table_.folder);
  ledger_.emplace(table_.folder, ".qedsim-sweep", &print_notice);
}

void Sweep::check_inputs(const sim::Scenario& scenario) const {
  for (const std::string_view name : {kTableFileName, kPlotsFileName, kSlowdownFileName}) {
    const std::filesystem::path output = table_.folder / name;
    for (const sim::InputFile& input : scenario.inputs) {
      if (std::error_code absent; !equivalent(input.path, output, absent)) continue;
      throw InputError(
          fmt::format("'{}' is an input, and the sweep would overwrite it", output.string()));
    }
  }
}

SweepSummary Sweep::run() {
  const std::vector<Trial*> pending = collect();
  Processes processes;
  // Write the files before any run, so that the last sweep's files are not mistaken for this one's.
  table_.write_csv();
  table_.write_plots();
  ledger_->remove_if_owned(table_.folder / kSlowdownFileName);
  remove_merged_coverage(*ledger_, table_.folder);
  if (const std::size_t done = by_folder_.size() - pending.size(); done != 0) {
    print_line(fmt::format("{} of {} runs are done already", done, by_folder_.size()));
  }
  for (const Trial& trial : trials_) {
    if (trial.run.outcome == Outcome::kBadInput) announce(trial);
  }

  if (!options_.slurm) {
    run_locally(processes, pending);
  } else if (!pending.empty()) {
    run_on_slurm(processes);
  }
  table_.slowdowns = gather_slowdowns(table_);
  table_.write_csv();
  table_.write_plots();
  table_.write_slowdowns();
  std::vector<const Run*> runs;
  for (const Trial& trial : trials_) runs.push_back(&trial.run);
  merge_coverage(runs, table_.folder);

  const std::vector<Outcome> outcomes = table_.outcomes();
  return {processes.interrupted() ? Outcome::kInterrupted : std::ranges::max(outcomes),
          table_.cells(),
          fmt::format("{}; sweep.csv{} and sweep.html are in {}{}", tally(outcomes),
                      table_.slowdowns.empty() ? "" : ", slowdown.csv", table_.folder.string(),
                      processes.interrupted() ? "; the same command goes on from here" : "")};
}

std::vector<Trial*> Sweep::collect() {
  std::vector<Trial*> pending;
  for (Trial& trial : trials_) {
    if (trial.run.outcome != Outcome::kNotRun) continue;
    Run found = trial.run;
    const sim::Json results = found.read_results();
    if (!found.has_verdict()) {
      pending.push_back(&trial);
      continue;
    }
    trial.run = found;
    measure(trial, results);
    if (found.outcome != Outcome::kPassed) announce(trial);
  }
  return pending;
}

void Sweep::run_locally(Processes& processes, std::span<Trial* const> trials) {
  std::vector<Run*> runs;
  runs.reserve(trials.size());
  for (Trial* trial : trials) runs.push_back(&trial->run);
  runner_.run_all(processes, runs, {}, [&](std::size_t index, const sim::Json& results) {
    record(*trials[index], results);
  });
}

void Sweep::run_on_slurm(Processes& processes) {
  SlurmArray array(processes, table_.folder, *ledger_, options_.slurm_options);
  if (array.has_earlier_job()) {
    print_line("waiting for the job that is already at work in this folder");
    array.wait([&] { return collect().empty(); });
  }
  const std::vector<Trial*> trials = collect();
  if (trials.empty() || processes.interrupted()) return;
  std::vector<Command> commands;
  commands.reserve(trials.size());
  for (const Trial* trial : trials) commands.push_back(runner_.command(trial->run));
  const std::string job = array.submit(commands, options_.jobs, options_.ranks);
  if (!processes.interrupted())
    print_line(fmt::format("{} runs are Slurm job {}", trials.size(), job));

  const Processes::Done done = [&](std::size_t index, const Exit& exit) {
    record(*trials[index], trials[index]->run.conclude(exit));
  };
  array.wait([&] { return array.gather(done); });
  if (processes.interrupted() || array.gather(done)) return;
  for (Trial* trial : trials) {
    if (trial->run.outcome != Outcome::kNotRun) continue;
    trial->run.outcome = Outcome::kKilled;
    trial->run.reason = "its task has ended before it; see " + array.log().string();
    announce(*trial);
  }
}

void Sweep::record(Trial& trial, const sim::Json& results) {
  measure(trial, results);
  announce(trial);
  save_progress();
}

/// A run that was cut short gets no metrics, because they would depend on wall-clock time.
void Sweep::measure(Trial& trial, const sim::Json& results) const {
  if (!trial.run.has_verdict()) return;
  for (const std::string& metric : table_.metrics)
    trial.values.push_back(metric_value(results, metric));
}

void Sweep::announce(const Trial& trial) const {
  const Run& run = trial.run;
  std::vector<std::string> words = run.overrides;
  if ((options_.seeds != 1 || words.empty()) && !run.folder.empty())
    words.push_back(fmt::format("seed {}", run.seed));
  batch::announce(run, fmt::format("{}", fmt::join(words, " ")), runner_.repeat(run),
                  options_.quiet);
}

void Sweep::print_line(const std::string& line) const {
  if (!options_.quiet) fmt::print("{}\n", line);
  std::fflush(stdout);
}

/// Rewrites `sweep.csv`, but so seldom that saving takes at most a twentieth of the elapsed time.
void Sweep::save_progress() {
  const auto started = std::chrono::steady_clock::now();
  if (started < next_save_) return;
  table_.write_csv();
  const auto now = std::chrono::steady_clock::now();
  next_save_ = now + 20 * (now - started);
}

}  // namespace

SweepSummary sweep(const SweepOptions& options) { return Sweep(options).run(); }

}  // namespace qedsim::batch
