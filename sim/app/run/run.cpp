#include "sim/app/run/run.h"

#include <malloc.h>

#include "sim/app/run/cosimulation.h"
#include "sim/app/run/output_folder.h"
#include "sim/app/run/port_waves.h"
#include "sim/app/run/recordings.h"
#include "sim/app/run/run_record.h"
#include "sim/output/recorders/log_writer.h"
#include "sim/output/recorders/wave_writer.h"
#include "sim/output/report/slowdown.h"
#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

/// Recorders write only what is at least this far behind SystemC time, because a received frame is
/// reported after the MAC's latency but with its time of arrival.
Time recorder_lag(const Scenario& scenario) {
  constexpr Time kMargin = 4us;
  Time longest{};
  for (const HostSpec& host : scenario.hosts) {
    const nic::NicParams& nic = host.params->nic;
    longest = std::max(longest, nic.clock->time_of(*nic.rx_mac.latency));
  }
  return longest + kMargin;
}

void check_expectations(const Simulation& simulation) {
  if (simulation.scenario().expectations.empty()) return;
  const Json shape = collect_results(simulation);
  if (!simulation.ranks().is_first()) return;
  for (const Expectation& expectation : simulation.scenario().expectations) {
    expectation.check_against(shape);
  }
}

constexpr const char* kResolvedName = "scenario.yaml";
constexpr const char* kSlowdownSuffix = ".slowdown.csv";

OutputFolder::Names file_names(const Scenario& scenario, const RunOptions& options,
                               const std::set<std::string>& of_twins) {
  OutputFolder::Names names = scenario.sinks;
  names.insert(kResolvedName);
  if (options.waves) {
    for (const auto& name : WaveWriter::file_names(*options.waves)) names.insert(name);
  }
  for (const auto& workload : scenario.workloads) {
    names.insert(flows_file_name(*workload->name));
    if (has_slowdown_by_size(*workload)) names.insert(*workload->name + kSlowdownSuffix);
  }
  for (const auto& name : Recordings::file_names(scenario, options.recording)) names.insert(name);
  names.insert(of_twins.begin(), of_twins.end());
  return names;
}

/// Returns the inputs that the run must not overwrite. The scenario.yaml that a run has stored is
/// left out, so that it can be run again in place: rewriting it changes nothing.
std::vector<InputFile> inputs_to_keep(const Scenario& scenario, const std::string& resolved) {
  const ByteView bytes(reinterpret_cast<const u8*>(resolved.data()), resolved.size());
  const u64 digest = InputFile::of(kResolvedName, bytes).crc64;
  std::vector<InputFile> inputs = scenario.inputs;
  std::erase_if(inputs, [&](const InputFile& input) {
    return input.crc64 == digest && input.path.filename() == kResolvedName;
  });
  return inputs;
}

/// Ranks on other machines read their own copies of the files, which may differ.
void check_same_inputs(Ranks& ranks, const Scenario& scenario, const std::string& resolved) {
  Fingerprint own = Fingerprint::of(QEDSIM_VERSION + resolved);
  for (const InputFile& input : scenario.inputs) own.add(std::to_string(input.crc64));
  const std::vector<u64> all = share(ranks, own.crc64);
  const auto other = std::ranges::find_if(all, [&](u64 crc) { return crc != all.front(); });
  if (other == all.end()) return;
  throw InputError(fmt::format("rank {} has read another scenario or other files than rank 0",
                               other - all.begin()));
}

void write_flow_tables(const Simulation& simulation, const OutputFolder& output) {
  for (const Task& task : simulation.tasks()) {
    output.write(flows_file_name(*task.spec->name), flows_csv(simulation, task));
    if (!has_slowdown_by_size(*task.spec)) continue;
    output.write(*task.spec->name + kSlowdownSuffix,
                 fmt::format("{}\n{}", SlowdownBySize::kColumns,
                             SlowdownBySize::of(task.result).csv_rows()));
  }
}

/// Returns the failures of RTL and of peers, and moves them to the front of `failures`, since
/// the others mostly follow from them. `judged` is that list before the RTL was judged.
Json put_causes_first(Json& failures, const Json& judged, const Simulation& simulation) {
  const std::vector<std::string> of_peers = simulation.peer_failures();
  const auto is_cause = [&](const Json& failure) {
    const auto& text = failure.get_ref<const std::string&>();
    const auto is_finder = [&](const PeerCheckers& peer) {
      return text.starts_with(peer.wire.path());
    };
    return std::find(judged.begin(), judged.end(), failure) == judged.end() ||
           std::ranges::count(of_peers, text) != 0 ||
           std::ranges::any_of(simulation.peer_checkers(), is_finder);
  };
  auto& list = failures.get_ref<Json::array_t&>();
  return Json::array_t(list.begin(), std::stable_partition(list.begin(), list.end(), is_cause));
}

}  // namespace

void check_scenario(const Scenario& scenario, rtl::CosimulationOptions options) {
  const Simulation simulation(scenario, {});
  check_expectations(simulation);
  rtl::Cosimulation twins = cosimulation_of(scenario, std::move(options));
  seat_twins(twins, simulation);
}

Json run_scenario(
    const Scenario& scenario, const RunOptions& options, Ranks& ranks,
    const std::function<std::optional<Simulation::Ending>(const Simulation&, Time)>& monitor) {
  const std::string resolved = resolved_yaml(scenario);
  check_same_inputs(ranks, scenario, resolved);

  // The order of these declarations matters. Recorders must outlive the simulation, whose parts
  // still report while they are destroyed. The folder must outlive everything that writes to it.
  std::optional<OutputFolder> output;
  LogWriter log(ranks, options.log_level, options.log_rules);
  std::optional<WaveSelection> signals;
  std::optional<WaveWriter> waves;
  std::optional<Recordings> recordings;
  const std::filesystem::path& folder = options.output_folder;
  Simulation simulation(scenario, folder, options.kernel, ranks);

  check_expectations(simulation);
  const std::map<u32, Component*>& roots = simulation.roots();
  log.check_scopes(roots);
  rtl::Cosimulation twins = cosimulation_of(scenario, options.twins);
  seat_twins(twins, simulation);
  std::vector<std::unique_ptr<Probes>> ports;
  if (options.waves) {
    for (const auto& [position, root] : roots) {
      std::ranges::move(probe_ports(*root, *options.waves), std::back_inserter(ports));
    }
    std::vector<Probes*> sources = twins.waves();
    for (const auto& nic : ports) sources.push_back(nic.get());
    signals.emplace(ranks, roots, sources, *options.waves);
  }

  simulation.connect_live_peers(
      {[&] { return monitor(simulation, agenda::now()).has_value(); }, options.notice});
  if (options.before_writing) options.before_writing();
  output.emplace(ranks, folder, file_names(scenario, options, files_of_twins(twins, ranks)),
                 inputs_to_keep(scenario, resolved), options.notice);
  output->write(kResolvedName, resolved);
  start_twins(twins, ranks, folder);
  for (const auto& [position, root] : roots) root->log_to(log);
  if (signals) waves.emplace(ranks, folder, *signals, *options.waves);
  recordings.emplace(simulation, options.recording, folder);

  const Time lag = recorder_lag(scenario);
  const auto write_before = [&](Time time) {
    recordings->write_before(time);
    log.write_before(time);
    if (waves) waves->write_before(time);
  };
  const auto watch_from = [&, lookahead = simulation.lookahead()](Time now) {
    if (waves) waves->tap().expect_changes(now - lag, now + lookahead);
  };
  watch_from(Time{});
  const auto watch = [&](Time now) {
    watch_from(now);
    write_before(now - lag);
    return monitor(simulation, now);
  };
  simulation.run(watch, [&] { return twins.first_failure().time; });
  write_before(kForever);
  recordings->close();
  if (waves) waves->close();

  simulation.faults().gather_tallies();
  // The text of a large run's results fits in none of the gaps that its frames have left.
  malloc_trim(0);
  Json results = collect_results(simulation);
  judge(simulation, results);
  const Json judged = results["failures"];
  const Json rtl = finish_twins(twins, simulation, *output, results);
  const Json causes = put_causes_first(results["failures"], judged, simulation);
  write_flow_tables(simulation, *output);
  recordings->conclude(results);
  output->finish(results, run_record(simulation, options.started, rtl));
  results["rtl"] = rtl;
  results["causes"] = causes;
  return results;
}

}  // namespace qedsim::sim
