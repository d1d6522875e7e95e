#include "testbench/random/trial.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "testbench/random/wire_watch.h"

namespace qedsim::sim {
namespace {

/// ecore gives up on a ramrod after this.
constexpr Time kRamrodPatience = 5s;

/// What has happened in a run that can make a workload fail.
struct Mishaps {
  bool is_fatal = false;  ///< To any workload.
  bool has_outage = false;
  bool has_lost_frames = false;
};

bool has_lost_iwarp_doorbells(const Scenario& scenario, const Json& results) {
  return std::ranges::any_of(scenario.hosts, [&](const HostSpec& host) {
    return host.address.is_iwarp && results["hosts"][host.name]["nic0"]["doorbell"]["lost"] != 0;
  });
}

Mishaps mishaps_of(const Trial& trial, const Scenario& scenario, const Json& results) {
  // iWARP has no RNR NAK, so a Send that overtakes the lost doorbell of its receive is fatal.
  Mishaps mishaps{.is_fatal = trial.is_impatient || trial.may_have_bad_fpdus ||
                              has_lost_iwarp_doorbells(scenario, results),
                  .has_lost_frames = results["totals"]["drops"] != 0};
  mishaps.is_fatal = mishaps.is_fatal || (trial.is_slow_to_resend && mishaps.has_lost_frames);
  for (const Json& rule : trial.scenario.value("faults", Json::array())) {
    const Json& tally = results["faults"][rule["name"].get<std::string>()];
    const i64 fired = tally["fired"];
    if (fired == 0) continue;
    if (rule.contains("ramrod")) {
      mishaps.is_fatal = mishaps.is_fatal || rule["action"] == "fail" ||
                         fired * parse_time(rule["by"].get<std::string>()) >= kRamrodPatience / 5;
    } else if (rule["action"] == "down") {
      // Every workload can do without a further NIC.
      if (rule["link"].get<std::string>().ends_with(".nic1")) continue;
      mishaps.has_outage = true;
      mishaps.is_fatal = mishaps.is_fatal || !rule.contains("for");
    }
  }
  return mishaps;
}

bool explains(const Mishaps& mishaps, const Json& workload, const std::string& status) {
  if (status == "data_mismatch" || status == "stalled" || status == "timeout") return false;
  if (status == "datagrams_lost" && mishaps.has_lost_frames) return true;
  // SMC-R gives a link up as soon as its port goes down.
  return mishaps.is_fatal || (mishaps.has_outage && workload["kind"] == "smc");
}

Json simulate(const Trial& trial) {
  const std::unique_ptr<Scenario> scenario = parse_trial(trial);
  Simulation simulation(*scenario, {});
  WireWatch wire(simulation);
  simulation.run();
  Json results = collect_results(simulation);
  std::vector<std::string> complaints;
  const bool was_cut = trial.is_cut_short && simulation.ending() == Simulation::Ending::kTimeout;
  if (simulation.ending() != Simulation::Ending::kFinished && !was_cut)
    complaints.push_back(fmt::format("the run has ended as {}", name_of(simulation.ending())));
  for (const auto& [node, checkers] : simulation.checkers()) {
    for (const Checker* checker : checkers.all()) {
      if (checker->violations() != 0)
        complaints.push_back(fmt::format("{}: {}", checker->path(), checker->first_violation()));
    }
  }

  const Mishaps mishaps = mishaps_of(trial, *scenario, results);
  // SMC-R destroys a link's QP with no sign on the wire.
  const bool has_smc = std::ranges::any_of(
      trial.scenario["workloads"], [](const Json& workload) { return workload["kind"] == "smc"; });
  wire.complain(mishaps.is_fatal || has_smc, trial.is_impatient, complaints);
  bool all_ended_well = true;
  for (const Json& workload : trial.scenario["workloads"]) {
    const Json& result = results["workloads"][workload["name"].get<std::string>()];
    const std::string status = result["status"];
    const std::string kind = workload["kind"];
    all_ended_well = all_ended_well && status == "ok";
    if (result["mismatched_bytes"] != 0) complaints.push_back(kind + " has wrong bytes");
    if (status != "ok" && !(was_cut && status == "timeout") && !explains(mishaps, workload, status))
      complaints.push_back(fmt::format("{} has ended with {}", kind, status));
  }
  return {{"complaints", complaints}, {"faults", results["faults"]}, {"ok", all_ended_well}};
}

[[noreturn]] void report_to(int pipe, const Trial& trial) {
  // A model that spins is stopped, and so fails.
  constexpr rlimit kCpuSeconds{60, 60};
  setrlimit(RLIMIT_CPU, &kCpuSeconds);
  std::string report;
  try {
    report = simulate(trial).dump();
  } catch (const std::exception& error) {
    report = Json{{"complaints", {fmt::format("it has thrown: {}", error.what())}}}.dump();
  }
  _exit(write(pipe, report.data(), report.size()) == std::ssize(report) ? 0 : 1);
}

std::string read_to_end(int pipe) {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(pipe, piece.data(), piece.size())) > 0;)
    text.append(piece.data(), static_cast<std::size_t>(size));
  return text;
}

}  // namespace

std::unique_ptr<Scenario> parse_trial(const Trial& trial) {
  return parse_scenario(trial.scenario.dump(), "trial.yaml");
}

/// SystemC elaborates once in a process.
Verdict run_trial(const Trial& trial) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "starting a trial");
  if (child == 0) report_to(ends[1], trial);
  close(ends[1]);
  const std::string text = read_to_end(ends[0]);
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0) {
    return {{fmt::format("it has crashed: {}", WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                                   : "it exited with an error")}};
  }
  const Json report = Json::parse(text);
  return {report["complaints"], report.value("faults", Json()), report.value("ok", false)};
}

std::string describe(const Trial& trial, const Verdict& verdict) {
  return fmt::format("{}\n{}", fmt::join(verdict.complaints, "; "), trial.scenario.dump());
}

}  // namespace qedsim::sim
