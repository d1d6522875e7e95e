#include "sim/app/run/results.h"

#include "sim/app/run/stall_report.h"
#include "sim/output/report/slowdown.h"

namespace qedsim::sim {
namespace {

i64 whole_nanoseconds(Time time) {
  return std::chrono::round<std::chrono::nanoseconds>(time).count();
}

double rounded(double value) { return std::round(value * 1e4) / 1e4; }

/// Reserves room in a JSON object, and returns its vector of members. An ordered object is a
/// vector, so `[]` searches all of it, and growing copies every member.
Json::object_t& reserve_members(Json& object, std::size_t members) {
  auto& list = object.get_ref<Json::object_t&>();
  list.reserve(members);
  return list;
}

Json counters_of(const Component& component) {
  Json json = Json::object();
  reserve_members(json, component.counters().size() + component.parts().size());
  for (const Counter* counter : component.counters())
    json[std::string(counter->name())] = **counter;
  for (const Component* part : component.parts()) json[part->label()] = counters_of(*part);
  return json;
}

/// Sums the counters whose names start with `prefix`, over `components` and all their parts.
u64 total_of(std::span<Component* const> components, std::string_view prefix) {
  u64 total = 0;
  for (const Component* component : components) {
    for (const Counter* counter : component->counters()) {
      if (counter->name().starts_with(prefix)) total += **counter;
    }
    total += total_of(component->parts(), prefix);
  }
  return total;
}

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
    for (Adapter& adapter : host->adapters()) {
      if (!adapter.device) continue;
      used = used | adapter.device->extensions().used();
      unmatched = unmatched | adapter.device->extensions().unmatched();
    }
  }
  const auto fail = [&](std::string_view key) {
    failures.push_back(fmt::format("{} had no effect on any QP; both ends must have it", key));
  };
  if (unmatched.without(used).selective_repeat) fail("nic.recovery");
  if (unmatched.without(used).feedback) fail("nic.congestion.algorithm");
}

}  // namespace

Json collect_results(const Simulation& simulation) {
  const std::vector<Component*> roots = simulation.roots();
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
                {{"data_packets", total_of(roots, "data_packets")},
                 {"retransmits", total_of(roots, "retransmits")},
                 {"drops", total_of(roots, "dropped_")},
                 {"ecn_marks", total_of(roots, "ecn_marks")},
                 {"cnps", total_of(roots, "cnps")},
                 {"pfc_pauses", total_of(roots, "pfc_pauses")}}},
               {"drops", drops_by_reason(roots)},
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
  auto& hosts = reserve_members(results["hosts"], simulation.hosts().size());
  for (const auto& host : simulation.hosts()) hosts.emplace_back(host->label(), counters_of(*host));
  auto& switches = reserve_members(results["switches"], simulation.fabric().switches().size());
  for (const auto& hub : simulation.fabric().switches()) {
    switches.emplace_back(hub->label(), counters_of(*hub));
  }
  for (const auto& port : simulation.inline_ports()) {
    results["inline"][port->label()] = counters_of(*port);
  }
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
  for (const Checkers& checkers : simulation.checkers()) {
    for (const Checker* checker : checkers.all()) judge_checker(*checker, failures);
  }

  judge_extensions(simulation, failures);
  judge_faults(simulation.faults(), failures);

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
