#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <systemc>

#include "hal/base/error.h"
#include "hal/base/file.h"
#include "hal/base/memory_limits.h"
#include "sim/app/cli/batch_commands.h"
#include "sim/app/cli/manual.h"
#include "sim/app/cli/reference.h"
#include "sim/app/cli/rtl_command.h"
#include "sim/app/cli/run_command.h"
#include "sim/linux/kernel_build.h"
#include "sim/output/decode/check_capture.h"
#include "sim/output/decode/decode_capture.h"
#include "sim/ranks/ranks.h"
#include "sim/scenario/built_in.h"
#include "sim/scenario/schema.h"
#include "sim/scenario/tables/text_file.h"

namespace qedsim::cli {
namespace {

ExitStatus show_command(const std::string& name) {
  const auto scenario = sim::built_in_scenarios().find(name);
  if (scenario == sim::built_in_scenarios().end()) {
    throw InputError(fmt::format("there is no built-in scenario '{}'; the nearest is '{}'", name,
                                 sim::nearest_built_in(name)));
  }
  fmt::print("{}", scenario->second);
  return kPassed;
}

ExitStatus decode_command(const std::string& file) {
  const sim::DecodeTotals totals =
      sim::decode_capture(file, [](const std::string& line) { fmt::print("{}\n", line); });
  fmt::print("{} frames, {} bad checksums, {} undecoded\n", totals.frames, totals.bad_checksums,
             totals.undecoded);
  return totals.bad_checksums + totals.undecoded == 0 ? kPassed : kFailed;
}

ExitStatus check_capture_command(const std::string& file, const std::optional<std::string>& port) {
  const sim::CaptureVerdict verdict = sim::check_capture(file, port);
  for (const auto& violation : verdict.violations) fmt::print("{}\n", violation.text());
  fmt::print("{}", verdict.summary);
  return verdict.violations.empty() ? kPassed : kFailed;
}

/// Adds an option that can be repeated. Each use takes one argument, so the scenario's name may
/// follow it.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, const std::string& type,
                            std::vector<std::string>& values, const std::string& help) {
  return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_lockstep(CLI::App& command, std::string& comparison) {
  command
      .add_flag("--lockstep{cycle}", comparison,
                "Compares each twin with its C++ block; =transaction ignores the cycles")
      ->check(CLI::IsMember({"cycle", "transaction"}));
}

void add_scenario_options(CLI::App& command, RunArguments& arguments) {
  command.add_option("scenario", arguments.scenario, "A YAML file, or a built-in name")
      ->type_name("SCENARIO")
      ->required();
  add_repeatable(command, "--set", "KEY=VALUE", arguments.overrides,
                 "Overrides a key, as in workloads.load.size=4KiB");
  command.add_option("--seed", arguments.seed, "Overrides the scenario's seed")->type_name("N");
  add_repeatable(command, "--rtl", "all|BLOCK[=FILE.sv],...", arguments.rtl,
                 "Puts SystemVerilog, ours or yours, in place of C++ blocks");
  add_lockstep(command, arguments.lockstep);
}

void add_run_options(CLI::App& run, RunArguments& arguments) {
  run.add_option("--out", arguments.output_folder, "The output folder; by default out/NAME")
      ->type_name("DIR");
  run.add_option("--ranks", arguments.ranks,
                 "Spreads the run over N processes, or over those that mpirun or srun has started")
      ->type_name("N|mpi");
  run.add_flag("--pcap", arguments.pcap, "Captures the frames at each NIC");
  run.add_flag("--vcd", arguments.vcd, "Writes waveforms as VCD, and views for GTKWave");
  run.add_flag("--fst", arguments.fst, "Writes them as FST, which is much smaller");
  add_repeatable(run, "--vcd-scope", "GLOB", arguments.vcd_scopes,
                 "Only these, as in 'a.nic0.cnq'");
  run.add_option("--vcd-window", arguments.vcd_window, "Only this time, as in 10us..20us")
      ->type_name("FROM..TO");
  run.add_option("--series", arguments.series,
                 "Writes queues, rates, goodput and pauses for each interval, as in 10us")
      ->type_name("TIME");
  run.add_flag("--timeline", arguments.timeline, "Writes each request's stages, for Perfetto");
  run.add_flag("--report", arguments.report, "Writes one HTML page of plots, tables and exchanges");
  run.add_flag("--digest", arguments.digest, "Writes the count and a CRC of each port's frames");
  add_repeatable(run, "--log", "SCOPE=LEVEL", arguments.log_rules,
                 "Logs a block or an object, as in a.nic0.qp#3=debug");
  run.add_flag("--quiet", arguments.quiet, "Prints only errors");
  run.add_option("--wall-limit", arguments.wall_limit, "Ends the run after this much real time")
      ->type_name("TIME");
  run.add_option("--vectors", arguments.vectors,
                 "Records these blocks' ports, with a SystemVerilog bench that replays them")
      ->type_name("all|BLOCK,...");
  run.add_flag("--coverage", arguments.coverage, "Writes the RTL's line, toggle and cover counts");
  // Only the equivalence tests use this option, so the help hides it.
  add_repeatable(run, "--kernel", "MODE", arguments.kernel, "")
      ->check(CLI::IsMember({"shuffle", "no-run-ahead", "every-cycle"}))
      ->group("");
}

void add_batch_options(CLI::App& command, batch::BatchOptions& options, const std::string& folder,
                       const std::string& limit) {
  constexpr u32 kMaxJobs = 100'000;
  command.add_option("-j,--jobs", options.jobs, "Runs at a time; by default one for each core")
      ->check(CLI::Range(1U, kMaxJobs).description(""))
      ->type_name("N");
  command.add_option("--seeds", options.seeds, "Runs each with its seed and the next N-1")
      ->check(CLI::Range(1U, batch::kMaxRuns).description(""))
      ->type_name("N");
  command.add_option("--seed", options.seed, "Overrides the first seed")->type_name("N");
  add_repeatable(command, "--set", "KEY=VALUE", options.overrides, "Overrides a key in every run");
  add_repeatable(command, "--rtl", "all|BLOCK[=FILE.sv],...", options.rtl,
                 "Puts SystemVerilog in place of C++ blocks in every run");
  add_lockstep(command, options.lockstep);
  command.add_flag("--coverage", options.coverage, "Merges the RTL's coverage over all runs");
  command
      .add_option("--wall-limit", options.wall_limit, "Real time for each run; by default " + limit)
      ->type_name("TIME");
  command.add_option("--out", options.output_folder, "The output folder; by default " + folder)
      ->type_name("DIR");
  command.add_flag("--quiet", options.quiet, "Prints only the runs that do not pass");
}

CLI::App* add_regress(CLI::App& app, batch::RegressOptions& options) {
  CLI::App* regress = app.add_subcommand("regress", "Runs many scenarios, as a test suite");
  regress->add_option("path", options.paths, "Scenario files, folders of them, or built-in names")
      ->type_name("PATH")
      ->required();
  regress->add_option("--junit", options.junit, "Writes the verdicts as JUnit XML")
      ->type_name("FILE");
  CLI::Option* golden =
      regress->add_option("--golden", options.golden, "Holds each run to its golden trace there")
          ->type_name("DIR");
  regress->add_flag("--update", options.update, "Writes the golden traces of the runs that pass")
      ->needs(golden);
  add_batch_options(*regress, options, "out/regress", "10min");
  return regress;
}

CLI::App* add_sweep(CLI::App& app, batch::SweepOptions& options) {
  CLI::App* sweep = app.add_subcommand("sweep", "Runs a grid of settings into a table and plots");
  sweep->add_option("scenario", options.scenario, "A YAML file, or a built-in name")
      ->type_name("SCENARIO")
      ->required();
  add_repeatable(*sweep, "--vary", "KEY=A,B,C", options.axes,
                 "An axis of the grid; K1,K2=A:B,C:D moves keys together");
  add_repeatable(*sweep, "--metric", "PATH", options.metrics,
                 "A field of results.json; by default goodput, latency and losses");
  add_batch_options(*sweep, options, "out/NAME-sweep", "no limit");
  sweep->add_option("--ranks", options.ranks, "Spreads each run over N processes")
      ->check(CLI::Range(1U, sim::kMaxRanks).description(""))
      ->type_name("N");
  CLI::Option* slurm = sweep->add_flag("--slurm", options.slurm, "Runs it as a Slurm job array");
  add_repeatable(*sweep, "--slurm-option", "OPTION", options.slurm_options,
                 "For sbatch, as in --slurm-option=--partition=sim")
      ->needs(slurm);
  return sweep;
}

CLI::App* add_diff(CLI::App& app, DiffArguments& arguments) {
  CLI::App* diff = app.add_subcommand("diff", "Shows what differs between two runs");
  diff->add_option("one", arguments.one, "A run's output folder")->type_name("DIR")->required();
  diff->add_option("other", arguments.other, "Another's")->type_name("DIR")->required();
  diff->add_flag("--all", arguments.all, "Lists every difference, not only the first few");
  return diff;
}

CLI::App* add_linux_build(CLI::App& app, uml::KernelBuild& options) {
  CLI::App* build = app.add_subcommand("linux", "Works with the kernel of Linux hosts")
                        ->require_subcommand(1)
                        ->add_subcommand("build", "Builds the kernel, or what has changed in it");
  build
      ->add_option("--source", options.source,
                   "A Linux tree, which is only read; by default Debian's")
      ->type_name("DIR");
  const auto read_fragment = [&options](const std::string& path) {
    options.fragment = decode_text(path, read_file(path, 16_MiB));
  };
  build
      ->add_option_function<std::string>("--config", read_fragment,
                                         "More options, as lines of a .config")
      ->type_name("FRAGMENT");
  build
      ->add_option("--out", options.out_folder,
                   "The build folder; by default in the cache, where runs look")
      ->type_name("DIR");
  return build;
}

std::vector<Usage> usages_below(const CLI::App& parent, const std::string& prefix) {
  const auto is_shown = [](const auto* part) { return !part->get_group().empty(); };
  std::vector<Usage> usages;
  for (const CLI::App* command : parent.get_subcommands(is_shown)) {
    Usage usage{prefix + command->get_name(), command->get_description()};
    for (const CLI::Option* option : command->get_options(is_shown)) {
      if (option == command->get_help_ptr()) continue;
      Usage::Option& entry = usage.options.emplace_back();
      for (const std::string& letter : option->get_snames()) entry.flags.push_back("-" + letter);
      for (const std::string& word : option->get_lnames()) entry.flags.push_back("--" + word);
      if (option->get_expected_min() != 0) entry.value = option->get_type_name();
      entry.help = option->get_description();
    }
    const std::vector<Usage> below = usages_below(*command, usage.name + " ");
    if (below.empty()) usages.push_back(usage);
    usages.insert(usages.end(), below.begin(), below.end());
  }
  return usages;
}

ExitStatus print(const std::string& text) {
  fmt::print("{}", text);
  return kPassed;
}

int dispatch(int argc, char** argv) {
  CLI::App app("A cycle-level model of a RoCE and iWARP NIC, with its firmware and drivers",
               "qedsim");
  app.set_version_flag("--version", "qedsim " QEDSIM_VERSION);
  app.require_subcommand(0, 1);

  RunArguments arguments;
  std::string name;
  CLI::App* run = app.add_subcommand("run", "Runs a scenario");
  add_scenario_options(*run, arguments);
  add_run_options(*run, arguments);
  CLI::App* check = app.add_subcommand("check", "Validates a scenario without running it");
  add_scenario_options(*check, arguments);
  const CLI::App* list = app.add_subcommand("list", "Lists the built-in scenarios");
  CLI::App* show = app.add_subcommand("show", "Prints a built-in scenario, to start from");
  show->add_option("name", name)->type_name("NAME")->required();
  CLI::App* params = app.add_subcommand("params", "Lists every scenario key");
  CLI::Option* markdown = params->add_flag("--markdown")
                              ->description("As the manual's page, with counters and signals");
  const CLI::Option* schema = params->add_flag("--schema")
                                  ->description("As a JSON Schema, for editors")
                                  ->excludes(markdown);
  CLI::App* decode = app.add_subcommand("decode", "Prints one line per frame of a capture");
  decode->add_option("file", name, "A pcap or pcapng file")->type_name("FILE")->required();
  CLI::Option* check_wire =
      decode->add_flag("--check")->description("Print only the frames that break RoCE's rules");
  std::optional<std::string> port;
  decode->add_option("--at", port, "Judge only this host, at whose port the capture was taken")
      ->type_name("IP")
      ->needs(check_wire);
  std::string folder;
  CLI::App* rtl =
      app.add_subcommand("rtl", "Works with the SystemVerilog twins")->require_subcommand(1);
  CLI::App* rtl_export =
      rtl->add_subcommand("export", "Writes the sources of a twin, or of a timed peer's libraries");
  rtl_export->add_option("block", name, "A block, all, or timed-peer")
      ->type_name("BLOCK")
      ->required();
  rtl_export->add_option("dir", folder)->type_name("DIR")->required();
  uml::KernelBuild kernel_build;
  const CLI::App* linux_build = add_linux_build(app, kernel_build);
  batch::RegressOptions regress_options;
  const CLI::App* regress = add_regress(app, regress_options);
  batch::SweepOptions sweep_options;
  const CLI::App* sweep = add_sweep(app, sweep_options);
  DiffArguments diff_arguments;
  const CLI::App* diff = add_diff(app, diff_arguments);
  // Only the build uses this command, so the help hides it.
  CLI::App* manual = app.add_subcommand("manual")->group("");
  manual->add_option("kind", name)->required()->check(CLI::IsMember({"man", "bash"}));

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kBadInput;
  }
  arguments.command_line.assign(argv + 1, argv + argc);
  if (*run) return run_command(arguments);
  if (*check) return check_command(arguments);
  if (*list) return list_command();
  if (*show) return show_command(name);
  if (*decode) return *check_wire ? check_capture_command(name, port) : decode_command(name);
  if (*rtl_export) return export_command(name, folder);
  if (*linux_build) return print(uml::build_kernel(kernel_build).string() + "\n");
  if (*regress) return regress_command(regress_options);
  if (*sweep) return sweep_command(sweep_options);
  if (*diff) return diff_command(diff_arguments);
  if (*schema) return print(sim::scenario_schema());
  if (*params) return print(*markdown ? markdown_reference() : key_reference());
  if (*manual) {
    const std::vector<Usage> usages = usages_below(app, "");
    return print(name == "man" ? man_page(app.get_description(), usages) : bash_completion(usages));
  }
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

}  // namespace
}  // namespace qedsim::cli

extern "C" int sc_main(int argc, char* argv[]) {
  using namespace qedsim::cli;
  try {
    const int status = dispatch(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw qedsim::InputError("cannot write to standard output");
    }
    return status;
  } catch (const qedsim::InputError& error) {
    fmt::print(stderr, "qedsim: {}\n", error.what());
    return kBadInput;
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "qedsim: the scenario needs more memory than there is\n");
    return kBadInput;
  } catch (const std::exception& error) {
    if (std::ferror(stdout) != 0) {
      fmt::print(stderr, "qedsim: standard output: {}\n", error.what());
      return kBadInput;
    }
    fmt::print(stderr, "qedsim: internal fault: {}\n", error.what());
    return kInternalFault;
  }
}

// Memory can run out in the libraries' constructors already, and this section runs before those.
[[gnu::used, gnu::section(".preinit_array")]] static constexpr void (*kFirstStep)() = [] {
  qedsim::exit_when_out_of_memory(qedsim::cli::kBadInput);
};

int main(int argc, char* argv[]) {
  setenv("SYSTEMC_DISABLE_COPYRIGHT_MESSAGE", "1", 1);
  // With SIGXFSZ ignored, reaching the file size limit is a failed write, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  return sc_core::sc_elab_and_sim(argc, argv);
}
