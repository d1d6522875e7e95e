#include "sim/app/batch/runner.h"

#include <fmt/format.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <thread>

#include "sim/app/batch/files.h"
#include "sim/output/plain_text.h"
#include "sim/workloads/command_spec.h"

namespace qedsim::batch {
namespace {

/// A run enforces its own wall limit. If it is still alive this much later, it is killed as hung.
constexpr Time kGracePeriod = 2s;

template <class Parse>
auto parse_if_given(const std::string& option, const std::string& text, Parse parse) {
  try {
    return text.empty() ? std::nullopt : std::optional(parse(text));
  } catch (const InputError& error) {
    throw InputError(option, error.what());
  }
}

Outcome outcome_of(const sim::Json& results) {
  if (results.value("interrupted", false)) return Outcome::kInterrupted;
  for (const sim::Json& workload : results["workloads"]) {
    if (workload["status"] == "wall_limit") return Outcome::kWallLimit;
  }
  return results["passed"] == true ? Outcome::kPassed : Outcome::kFailed;
}

/// Sets the outcome and reason from the exit status, for a run that wrote no results.
void set_outcome_from_exit(Run& run, const Exit& exit) {
  constexpr int kBadInputStatus = 2;
  constexpr int kInterruptedStatus = 130;
  const bool was_ended = exit.signal == SIGKILL || exit.signal == SIGTERM ||
                         exit.signal == SIGINT || exit.status == kInterruptedStatus;
  run.outcome = exit.overran                     ? Outcome::kWallLimit
                : was_ended                      ? Outcome::kKilled
                : exit.status == kBadInputStatus ? Outcome::kBadInput
                                                 : Outcome::kCrashed;
  if (run.outcome == Outcome::kBadInput && !exit.output.empty()) {
    run.reason = exit.output;
    return;
  }
  const std::string cause =
      exit.overran       ? "it did not stop at its wall limit, and was killed"
      : exit.signal != 0 ? fmt::format("it was ended by a signal: {}", strsignal(exit.signal))
                         : fmt::format("it exited with {}", exit.status);
  run.reason = trim(fmt::format("{}\n{}", cause, exit.output));
}

/// Nobody sees what a run of a batch prints, and so nobody could attach.
void refuse_debuggers(const sim::Scenario& scenario) {
  for (const auto& workload : scenario.workloads) {
    const auto* command = dynamic_cast<const sim::CommandSpec*>(workload.get());
    if (command != nullptr && *command->debugger_key()) {
      command->debugger_key().refuse("only `qedsim run` can wait for gdb");
    }
  }
}

void append(Command& command, const Command& words) {
  command.insert(command.end(), words.begin(), words.end());
}

}  // namespace

sim::Json Run::read_results() {
  sim::Json results = read_json(folder / "results.json");
  if (!results.contains("passed") || !results.contains("workloads") ||
      !results.contains("failures")) {
    return {};
  }
  outcome = outcome_of(results);
  reason = fmt::format("{}", fmt::join(results["failures"].get<std::vector<std::string>>(), "\n"));
  return results;
}

sim::Json Run::conclude(const Exit& exit) {
  seconds = exit.seconds;
  // After any other status, results in the folder may be those of an earlier run.
  sim::Json results = exit.status == 0 || exit.status == 1 ? read_results() : sim::Json();
  if (results.is_null()) set_outcome_from_exit(*this, exit);
  return results;
}

Runner::Runner(const BatchOptions& options)
    : options_(options),
      seed_(parse_if_given("--seed", options.seed, parse_count)),
      wall_limit_(parse_if_given("--wall-limit", options.wall_limit, parse_time)) {}

std::unique_ptr<sim::Scenario> Runner::load(const Run& run) const {
  std::vector<std::string> overrides = options_.overrides;
  overrides.insert(overrides.end(), run.overrides.begin(), run.overrides.end());
  if (!options_.lockstep.empty()) overrides.push_back("lockstep=" + options_.lockstep);
  auto scenario = sim::load_scenario(run.scenario, overrides);
  refuse_debuggers(*scenario);
  for (const std::string& warning : scenario->warnings) {
    if (warned_.insert(warning).second) fmt::print(stderr, "qedsim: warning: {}\n", warning);
  }
  sim::choose_twins(*scenario, options_.rtl);
  return scenario;
}

u64 Runner::first_seed(const sim::Scenario& scenario) const {
  return seed_.value_or(*scenario.seed);
}

Command Runner::scenario_arguments(const Run& run) const {
  Command words{(run.scenario.starts_with('-') ? "./" : "") + run.scenario};
  for (const std::string& setting : options_.overrides) append(words, {"--set", setting});
  for (const std::string& setting : run.overrides) append(words, {"--set", setting});
  for (const std::string& choice : options_.rtl) append(words, {"--rtl", choice});
  if (!options_.lockstep.empty()) words.push_back("--lockstep=" + options_.lockstep);
  return words;
}

Command Runner::command(const Run& run, const Command& extra) const {
  Command command{own_program(), "run"};
  append(command, run.snapshot.empty() ? scenario_arguments(run) : Command{absolute(run.snapshot)});
  append(command, {"--seed", std::to_string(run.seed), "--quiet", "--out", absolute(run.folder)});
  if (wall_limit_) append(command, {"--wall-limit", format_time(*wall_limit_)});
  if (options_.ranks != 1) append(command, {"--ranks", std::to_string(options_.ranks)});
  if (run.records_coverage) command.emplace_back("--coverage");
  append(command, extra);
  return command;
}

std::string Runner::repeat(const Run& run, const std::string& verb, const Command& extra) const {
  Command command{program_invocation_name, verb};
  append(command, scenario_arguments(run));
  // A run whose scenario failed to load has neither a seed nor a folder.
  if (!run.folder.empty()) append(command, {"--seed", std::to_string(run.seed)});
  if (run.outcome == Outcome::kWallLimit && wall_limit_) {
    append(command, {"--wall-limit", format_time(*wall_limit_)});
  }
  append(command, extra);
  return sim::shell_command(command);
}

void Runner::run_all(Processes& processes, std::span<Run* const> runs, const Command& extra,
                     const std::function<void(std::size_t, const sim::Json&)>& done) const {
  std::vector<Command> commands;
  commands.reserve(runs.size());
  for (const Run* run : runs) commands.push_back(command(*run, extra));
  const u32 at_once = options_.jobs != 0
                          ? options_.jobs
                          : std::max(1U, std::thread::hardware_concurrency() / options_.ranks);
  const Time limit =
      std::min(wall_limit_.value_or(kForever), kForever - kGracePeriod) + kGracePeriod;

  processes.run_all(commands, at_once, limit, [&](std::size_t index, const Exit& exit) {
    Run& run = *runs[index];
    const sim::Json results = run.conclude(exit);
    if (run.outcome == Outcome::kKilled && processes.interrupted()) {
      run.outcome = Outcome::kInterrupted;
      run.reason.clear();
    }
    done(index, results);
  });
}

}  // namespace qedsim::batch
