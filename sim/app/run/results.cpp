#include "sim/app/run/results.h"

#include "sim/app/run/counters.h"
#include "sim/app/run/stall_report.h"
#include "sim/output/report/slowdown.h"
#include "sim/ranks/gather_json.h"

namespace qedsim::sim {
namespace {

i64 whole_nanoseconds(Time time) {
  return std::chrono::round<std::chrono::nanoseconds>(time).count();
}

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

Json slowdown_json(const std::vector<FlowResult>& flows) {
  std::vector<double> sorted;
  for (const FlowResult& flow : flows) {
    if (const auto slowdown = slowdown_of(flow)) sorted.push_back(*slowdown);
  }
  std::ranges::sort(sorted);
  const auto percentile = [&](u32 percent) {
    return sorted.empty() ? Json() : Json(percentile_of(sorted, percent));
  };
  return {{"min", percentile(0)},
          {"p50", percentile(50)},
          {"p95", percentile(95)},
          {"p99", percentile(99)},
          {"max", percentile(100)}};
}

Json workload_json(const Simulation& simulation, const Task& task) {
  const WorkloadResult& result = task.result;
  Time start = kForever;
  Time finish{};
  for (const FlowResult& flow : result.flows) {
    start = std::min(start, flow.start.value_or(kForever));
    finish = std::max(finish, flow.finish.value_or(Time{}));
  }
  const bool has_span = finish > start;
  const u64 samples = result.latency.count();
  const auto statistic = [&](auto compute) {
    return samples != 0 ? Json(whole_nanoseconds(compute())) : Json();
  };

  // A message of a protocol above verbs takes many work requests, so its latency is not split into
  // stages.
  const bool has_stages = result.stage_totals != decltype(result.stage_totals){};
  Json stages;
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    stages[std::string(name_of(static_cast<Stage>(stage)))] = has_stages ? statistic([&] {
      return Time{static_cast<i64>(result.stage_totals[stage] / samples)};
    })
                                                                         : Json();
  }
  const auto gbps = [&](double bytes) {
    return has_span ? Json(rounded(bytes * 8 / to_nanoseconds(finish - start))) : Json();
  };
  Json json{{"status", simulation.status_of(task, result.status)},
            {"flows", result.flows.size()},
            {"messages", result.messages},
            {"bytes", result.bytes},
            {"mismatched_bytes", result.mismatched_bytes},
            {"goodput_gbps", gbps(static_cast<double>(result.bytes))},
            {"start_ns", start != kForever ? Json(whole_nanoseconds(start)) : Json()},
            {"finish_ns", has_span ? Json(whole_nanoseconds(finish)) : Json()},
            {"latency_ns",
             {{"min", statistic([&] { return result.latency.min(); })},
              {"p50", statistic([&] { return result.latency.percentile(50); })},
              {"p99", statistic([&] { return result.latency.percentile(99); })},
              {"max", statistic([&] { return result.latency.max(); })}}},
            {"slowdown", slowdown_json(result.flows)},
            {"stages_ns", stages}};
  for (const auto& [name, value] : result.extras) json[name] = value ? Json(*value) : Json();
  for (const auto& [name, count] : result.extra_counts) json[name] = count;
  for (const auto& [name, bytes] : result.extra_rates) json[name] = gbps(bytes);
  for (const auto& [name, word] : result.extra_words) json[name] = word.empty() ? "none" : word;
  for (const auto& [name, number] : result.local)
    json["local"][name] = number ? Json(*number) : Json();
  return json;
}

Json fault_json(const FaultTally& tally) {
  Json json = counters_of(tally);
  json["first_ns"] = tally.first_fired() ? Json(whole_nanoseconds(*tally.first_fired())) : Json();
  return json;
}

void judge_checker(const Checker& checker, std::vector<std::string>& failures) {
  if (checker.violations() == 0) return;
  const u64 more = checker.violations() - 1;
  failures.push_back(fmt::format("{}: {}{}", checker.path(), checker.first_violation(),
                                 more != 0 ? fmt::format(", and {} more", more) : ""));
}

void judge_nics(const Simulation& simulation, std::vector<std::string>& failures) {
  std::map<u32, std::vector<std::string>> by_nic;
  for (const auto& [node, checkers] : simulation.checkers()) {
    for (const Checker* checker : checkers.all()) judge_checker(*checker, by_nic[node]);
  }
  gather(simulation.ranks(), by_nic);
  for (auto& [node, found] : by_nic) std::ranges::move(found, std::back_inserter(failures));
}

void judge_faults(const Faults& faults, std::vector<std::string>& failures) {
  for (const FaultTally& tally : faults.tallies()) {
    if (tally.first_fired() || *tally.rule().optional) continue;
    failures.push_back(
        fmt::format("fault {} never fired, with {} matches; say 'optional: true' to allow that",
                    tally.label(), tally.matches()));
  }
}

void judge_extensions(const Simulation& simulation, std::vector<std::string>& failures) {
  wire::Extensions used;
  wire::Extensions unmatched;
  for (const auto& host : simulation.hosts()) {
    if (!host) continue;
    for (Adapter& adapter : host->adapters()) {
      if (!adapter.device) continue;
      used = used | adapter.device->extensions().used();
      unmatched = unmatched | adapter.device->extensions().unmatched();
    }
  }
  Ranks& ranks = simulation.ranks();
  const auto judge_one = [&](bool wire::Extensions::*extension, std::string_view key) {
    if (!ranks.any(unmatched.*extension) || ranks.any(used.*extension)) return;
    failures.push_back(fmt::format("{} had no effect on any QP; both ends must have it", key));
  };
  judge_one(&wire::Extensions::selective_repeat, "nic.recovery");
  judge_one(&wire::Extensions::feedback, "nic.congestion.algorithm");
}

/// Adds the counters of each host, switch and design in a cable.
void add_parts(const Simulation& simulation, Json& results) {
  std::map<u32, std::pair<std::string, Json>> parts;
  for (const auto& [position, root] : simulation.roots()) {
    if (root != &simulation.faults()) parts[position] = {root->label(), counters_of(*root)};
  }
  gather(simulation.ranks(), parts);
  const FabricLayout& layout = simulation.scenario().layout;
  auto& hosts = reserve_members(results["hosts"], layout.machines());
  auto& switches = reserve_members(results["switches"], layout.nodes() - layout.hosts());
  Json designs;
  for (auto& [position, part] : parts) {
    if (position >= layout.nodes()) {
      designs[part.first] = std::move(part.second);
    } else {
      (layout.is_host(position) ? hosts : switches).emplace_back(std::move(part));
    }
  }
  if (!designs.empty()) results["inline"] = std::move(designs);
}

}  // namespace

Json collect_results(const Simulation& simulation) {
  const CounterTotals totals(simulation);
  const bool is_repeatable =
      std::ranges::none_of(simulation.scenario().hosts, &HostSpec::follows_wall_clock);
  Json results{{"version", kResultsVersion},
               {"seed", *simulation.scenario().seed},
               {"repeatable", is_repeatable},
               {"passed", false},
               {"interrupted", simulation.ending() == Simulation::Ending::kInterrupted},
               {"failures", Json::array()},
               {"sim_time_ns", whole_nanoseconds(simulation.end_time())},
               {"workloads", Json::object()},
               {"faults", Json::object()},
               {"totals",
                {{"data_packets", totals.sum_of("data_packets")},
                 {"retransmits", totals.sum_of("retransmits")},
                 {"drops", totals.sum_of("dropped_")},
                 {"ecn_marks", totals.sum_of("ecn_marks")},
                 {"cnps", totals.sum_of("cnps")},
                 {"pfc_pauses", totals.sum_of("pfc_pauses")}}},
               {"drops", totals.drops_by_reason()},
               {"stall", stall_json(simulation)},
               {"hosts", Json::object()},
               {"switches", Json::object()}};
  auto& workloads = reserve_members(results["workloads"], simulation.tasks().size());
  for (const Task& task : simulation.tasks()) {
    workloads.emplace_back(*task.spec->name, workload_json(simulation, task));
  }
  auto& faults = reserve_members(results["faults"], simulation.faults().tallies().size());
  for (const FaultTally& tally : simulation.faults().tallies()) {
    faults.emplace_back(tally.label(), fault_json(tally));
  }
  add_parts(simulation, results);
  return results;
}

void judge(const Simulation& simulation, Json& results) {
  const std::vector<Expectation>& expectations = simulation.scenario().expectations;
  std::vector<std::string> failures = simulation.peer_failures();
  // These come first, since a peer's fault is the likely cause of any other failure.
  for (const PeerCheckers& peer : simulation.peer_checkers()) judge_checker(peer.wire, failures);
  for (const Task& task : simulation.tasks()) {
    const std::string& name = *task.spec->name;
    const WorkloadResult& result = task.result;
    const std::string status = simulation.status_of(task, result.status);
    const auto excuses = [&](const Expectation& expectation) {
      return expectation.excuses(name, status);
    };
    if (status != "ok" && std::ranges::none_of(expectations, excuses)) {
      failures.push_back(fmt::format("workload {} ended with {}", name, status));
    }
    if (result.mismatched_bytes != 0) {
      failures.push_back(
          fmt::format("workload {} has {} wrong bytes", name, result.mismatched_bytes));
    }
  }
  judge_nics(simulation, failures);
  judge_extensions(simulation, failures);
  judge_faults(simulation.faults(), failures);
  if (!simulation.ranks().is_first()) return;

  results["passed"] = failures.empty();
  for (const Expectation& expectation : expectations) {
    if (expectation.holds(results)) continue;
    failures.push_back(fmt::format("expected {}, but it is {}", expectation.text(),
                                   expectation.actual(results).dump()));
  }
  results["passed"] = failures.empty();
  results["failures"] = failures;
}

std::string flows_csv(const Simulation& simulation, const Task& task) {
  const auto cell = [](std::optional<Time> time) {
    return time ? std::to_string(whole_nanoseconds(*time)) : "";
  };
  std::string csv = "from,to,qp,bytes,start_ns,finish_ns,slowdown,status\n";
  for (const FlowResult& flow : task.result.flows) {
    const std::optional<double> ratio = slowdown_of(flow);
    const std::string slowdown = ratio ? fmt::format("{:.4f}", *ratio) : "";
    csv += fmt::format("{},{},{},{},{},{},{},{}\n", flow.from, flow.to, flow.qp, flow.bytes,
                       cell(flow.start), cell(flow.finish), slowdown,
                       simulation.status_of(task, flow.status));
  }
  return csv;
}

}  // namespace qedsim::sim
