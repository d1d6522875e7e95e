#include "sim/app/cli/run_command.h"

#include "hal/base/memory_limits.h"
#include "sim/app/batch/processes.h"
#include "sim/app/cli/interrupts.h"
#include "sim/app/cli/progress.h"
#include "sim/app/cli/rank_options.h"
#include "sim/app/cli/rtl_command.h"
#include "sim/app/cli/summary.h"
#include "sim/app/cli/table.h"
#include "sim/app/run/placement.h"
#include "sim/app/run/run.h"
#include "sim/output/recorders/wave_writer.h"
#include "sim/ranks/gather.h"
#include "sim/ranks/mpi/launcher.h"
#include "sim/ranks/mpi/mpi_ranks.h"
#include "sim/scenario/built_in.h"
#include "sim/scenario/yaml.h"

namespace qedsim::cli {
namespace {

using Ending = sim::Simulation::Ending;

/// Parses an option's value, and adds the option's name to any error.
template <class Parse>
auto parse_option(const std::string& option, const std::string& text, Parse parse) {
  try {
    return parse(text);
  } catch (const InputError& error) {
    throw InputError(option, error.what());
  }
}

sim::WaveOptions parse_window(const std::string& text) {
  sim::WaveOptions options;
  if (text.empty()) return options;
  const std::size_t dots = text.find("..");
  if (dots == std::string::npos) throw InputError("expected FROM..TO, as in 10us..20us");
  if (dots != 0) options.from = parse_time(text.substr(0, dots));
  if (dots + 2 != text.size()) options.to = parse_time(text.substr(dots + 2));
  if (options.to <= options.from) throw InputError("the window ends before it begins");
  return options;
}

Time parse_interval(const std::string& text) {
  const Time interval = parse_time(text);
  if (interval < 100ns || interval > 24h || interval % 1ns != Time{}) {
    throw InputError("the interval is whole nanoseconds, from 100ns to 24 hours");
  }
  return interval;
}

std::unique_ptr<sim::Scenario> load(const RunArguments& arguments, u32 ranks = 1) {
  MemoryLimits& limits = MemoryLimits::of_process();
  limits.ranks = ranks;
  limits.machines = arguments.ranks == kRanksOfLauncher ? ranks : 1;
  std::vector<std::string> overrides = arguments.overrides;
  if (!arguments.seed.empty()) {
    overrides.push_back(
        fmt::format("seed={}", parse_option("--seed", arguments.seed, parse_count)));
  }
  if (!arguments.lockstep.empty()) overrides.push_back("lockstep=" + arguments.lockstep);
  auto scenario = sim::load_scenario(arguments.scenario, overrides);
  choose_twins(arguments, *scenario);
  return scenario;
}

/// Loads a scenario for so many ranks, and places it.
std::pair<std::unique_ptr<sim::Scenario>, sim::Placement> load_and_place(
    const RunArguments& arguments, u32 ranks) {
  auto scenario = load(arguments, ranks);
  sim::Placement placement(*scenario, ranks);
  if (ranks != 1) require_regular_files(*scenario);
  // What cannot be split must fit the memory of one process.
  if (ranks != 1 && !placement.is_split()) scenario = load(arguments);
  return {std::move(scenario), std::move(placement)};
}

void print_warnings(const sim::Scenario& scenario) {
  for (const std::string& warning : scenario.warnings) {
    fmt::print(stderr, "qedsim: warning: {}\n", warning);
  }
}

void print_notice(const std::string& text) { fmt::print(stderr, "qedsim: {}\n", text); }

sim::RunOptions options_of(const RunArguments& arguments, const sim::Scenario& scenario) {
  const auto kernel_has = [&](std::string_view mode) {
    return std::ranges::find(arguments.kernel, mode) != arguments.kernel.end();
  };
  // A file named `...yaml` has the title `..`, which cannot name an output folder.
  const bool has_name = scenario.title.find_first_not_of('.') != std::string::npos;
  sim::RunOptions options{.output_folder = arguments.output_folder.empty()
                                               ? "out/" + (has_name ? scenario.title : "scenario")
                                               : arguments.output_folder,
                          .recording = {.pcap = arguments.pcap,
                                        .digest = arguments.digest,
                                        .timeline = arguments.timeline,
                                        .report = arguments.report},
                          .log_level = arguments.quiet ? LogLevel::kError : LogLevel::kWarning,
                          .log_rules = arguments.log_rules,
                          .kernel = {.run_ahead = !kernel_has("no-run-ahead"),
                                     .step_every_cycle = kernel_has("every-cycle")},
                          .twins = cosimulation_options(arguments, scenario),
                          .started = arguments.started,
                          .before_writing = &defer_interrupts,
                          .notice = &print_notice};
  if (!arguments.series.empty()) {
    options.recording.series = parse_option("--series", arguments.series, parse_interval);
  }
  if (kernel_has("shuffle")) options.kernel.shuffle_seed = *scenario.seed;
  const bool is_narrowed = !arguments.vcd_scopes.empty() || !arguments.vcd_window.empty();
  if (arguments.vcd || arguments.fst || is_narrowed) {
    options.waves = parse_option("--vcd-window", arguments.vcd_window, parse_window);
    options.waves->vcd = arguments.vcd || !arguments.fst;
    options.waves->fst = arguments.fst;
    options.waves->scopes = arguments.vcd_scopes;
    options.twins.waves = true;
    options.twins.viewed_file = sim::WaveWriter::viewed_file(*options.waves);
  }
  return options;
}

/// Collective.
double fraction_done(const sim::Simulation& simulation) {
  double done = 0;
  double planned = 0;
  for (const sim::Task& task : simulation.tasks()) {
    if (*task.spec->background || task.spec->planned_messages() == 0) continue;
    done += static_cast<double>(task.messages());
    planned += task.spec->planned_messages();
  }
  sim::gather(simulation.ranks(), done, [](double& all, double more) { all += more; });
  return planned != 0 ? done / planned : 0;
}

/// Collective. Only the first rank prints the outcome, and only its status counts.
ExitStatus simulate(const RunArguments& arguments, const sim::Scenario& scenario,
                    sim::RunOptions options, sim::Ranks& ranks) {
  const Time wall_limit = arguments.wall_limit.empty()
                              ? kForever
                              : parse_option("--wall-limit", arguments.wall_limit, parse_time);
  const auto started = std::chrono::steady_clock::now();
  if (ranks.count() != 1) options.before_writing = &defer_interrupts_of_rank;
  const bool has_bar = ranks.any(!arguments.quiet && sim::errors_go_to_terminal());
  std::optional<ProgressBar> bar(has_bar && ranks.is_first());
  const auto monitor = [&](const sim::Simulation& simulation, Time now) -> std::optional<Ending> {
    if (has_bar && ranks.any(bar->is_due())) {
      const double fraction = fraction_done(simulation);
      if (ranks.is_first()) bar->draw(fraction, now);
    }
    if (is_interrupted()) return Ending::kInterrupted;
    if (std::chrono::steady_clock::now() - started > wall_limit) return Ending::kWallLimit;
    return std::nullopt;
  };
  const sim::Json results = sim::run_scenario(scenario, options, ranks, monitor);
  bar.reset();

  const bool was_interrupted = ranks.any(is_interrupted());
  if (!ranks.is_first()) return kPassed;
  print_outcome(results, options.output_folder.string(), arguments.quiet);
  if (was_interrupted) return kInterrupted;
  return results["passed"].get<bool>() ? kPassed : kFailed;
}

/// Collective. If the scenario cannot be split, the first rank runs it alone.
ExitStatus run_on(sim::Ranks& ranks, const RunArguments& arguments, const sim::Scenario& scenario,
                  const sim::Placement& placement) {
  if (ranks.is_first()) {
    print_warnings(scenario);
    for (const std::string& notice : placement.notices) print_notice(notice);
  }
  const sim::RunOptions options = options_of(arguments, scenario);
  if (placement.is_split()) return simulate(arguments, scenario, options, ranks);
  if (ranks.is_first()) return simulate(arguments, scenario, options, sim::Ranks::alone());
  defer_interrupts_of_rank();
  return kPassed;
}

/// A launcher ends all ranks when one exits with a failure, so only the first rank does that.
ExitStatus run_as_rank(const RunArguments& arguments) {
  sim::MpiRanks ranks;
  ExitStatus status = kPassed;
  try {
    ranks.work_together([&] {
      const auto [scenario, placement] = load_and_place(arguments, ranks.count());
      status = run_on(ranks, arguments, *scenario, placement);
    });
  } catch (const std::exception&) {
    if (ranks.is_first()) throw;
  }
  return status;
}

}  // namespace

ExitStatus run_command(const RunArguments& arguments) {
  batch::exit_on_interrupt(kInterrupted);
  if (sim::is_launched_by_qedsim()) return status_for_launcher(run_as_rank(arguments));
  const u32 ranks = parse_ranks(arguments.ranks);
  if (arguments.ranks == kRanksOfLauncher && ranks != 1) return run_as_rank(arguments);

  auto [scenario, placement] = load_and_place(arguments, ranks);
  if (!placement.is_split()) return run_on(sim::Ranks::alone(), arguments, *scenario, placement);
  scenario.reset();
  return launch(ranks, arguments);
}

ExitStatus check_command(const RunArguments& arguments) {
  const auto scenario = load(arguments);
  print_warnings(*scenario);
  sim::check_scenario(*scenario, cosimulation_options(arguments, *scenario));
  fmt::print("{} is valid\n", arguments.scenario);
  return kPassed;
}

ExitStatus list_command() {
  Table table;
  for (const auto& [name, text] : sim::built_in_scenarios()) {
    const sim::Node root =
        sim::parse_yaml(std::string(text), [](int, int) { return std::string(); });
    table.push_back({name, root.find("description")->text});
  }
  fmt::print("{}", as_text(table));
  return kPassed;
}

}  // namespace qedsim::cli
