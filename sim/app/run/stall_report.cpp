#include "sim/app/run/stall_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "hal/base/object_aliases.h"
#include "hal/base/wait.h"
#include "sim/app/run/counters.h"
#include "sim/app/run/wait_graph.h"
#include "sim/ranks/gather_json.h"

namespace qedsim::sim {
namespace {

constexpr std::size_t kMostWaitsOfOnePart = 8;
constexpr std::size_t kMostLinesPrinted = 40;
/// A token that has waited less than this is not reported, because its pipeline may just be busy.
constexpr Time kShortestReportedWait = 10us;

constexpr std::size_t kMostCountersPrinted = 20;

/// Counters with these names count what was ignored, refused or lost, and so may explain why a
/// request has no answer. The likeliest causes come first, and their effects last.
constexpr auto kSymptoms = std::to_array<std::string_view>(
    {"ignored_doorbells", "ignored",       "lost",      "rnr_naks",        "found_empty",
     "dma_faults",        "faults",        "failures",  "refused",         "violations",
     "overflows",         "discarded",     "held_back", "losses",          "bad_fpdus",
     "malformed",         "backlog_drops", "rejects",   "protocol_errors", "watchdog_trips",
     "terminates_sent",   "errors",        "naks",      "timeouts"});

/// What one root and its parts have for the report.
struct Findings {
  void serialize(auto& archive) { archive(ramrods, waits, blocked, counters); }

  std::vector<Json> ramrods;
  std::vector<Json> waits;
  std::vector<BlockedPart> blocked;
  std::vector<std::pair<std::size_t, Json>> counters;  ///< Each with its place in the report.
};

std::vector<Wait> waits_of(const Component& part, Time end) {
  std::vector<Wait> waits;
  if (const auto* waiter = dynamic_cast<const Waiter*>(&part)) waiter->list_waits(waits);
  if (const auto* block = dynamic_cast<const Block*>(&part)) {
    for (const auto& [port, since] : block->waiting_tokens()) {
      if (since > end - kShortestReportedWait) continue;
      waits.push_back({fmt::format("is held up: a token has waited at {} since {:.0f} ns", port,
                                   to_nanoseconds(since))});
    }
  }
  return waits;
}

Json wait_json(const std::string& who, const std::string& what) {
  return {{"who", who}, {"what", what}};
}

void add_waits(const Component& part, const ObjectAliases* nic, std::span<const Wait> waits,
               std::vector<Json>& list) {
  for (const Wait& wait : waits.first(std::min(waits.size(), kMostWaitsOfOnePart))) {
    const std::string object =
        wait.object ? fmt::format(" {}#{}", name_of(wait.object->kind), wait.object->index) : "";
    list.push_back(wait_json(part.path() + object, wait.what));
    if (wait.object && nic != nullptr) list.back()["known_as"] = nic->alias_of(*wait.object);
  }
  if (waits.size() <= kMostWaitsOfOnePart) return;
  list.push_back(wait_json(
      part.path(), fmt::format("has {} more like these", waits.size() - kMostWaitsOfOnePart)));
}

void add_unanswered_ramrods(Host& host, std::vector<Json>& list) {
  for (Adapter& adapter : host.adapters()) {
    for (const auto& [echo, ramrod] : adapter.root_complex.bus().unanswered()) {
      list.push_back(wait_json(host.label(), fmt::format("waits for the answer to {} for cid {}",
                                                         name_of(ramrod.id()), ramrod.cid)));
    }
  }
}

/// A counter's place in the report, if it belongs there. Drops come after all else.
std::optional<std::size_t> place_of(const Counter& counter) {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(kSymptoms, counter.name()) - kSymptoms.begin());
  const bool is_telling = place < kSymptoms.size() || counter.name().starts_with(kDropPrefix);
  return is_telling && *counter != 0 ? std::optional(place) : std::nullopt;
}

/// `end` is `kForever` if nothing can move any more.
Findings findings_of(Component& root, Time end) {
  Findings findings;
  if (auto* host = dynamic_cast<Host*>(&root)) add_unanswered_ramrods(*host, findings.ramrods);
  const ObjectAliases* nic = nullptr;  // A NIC is visited just before its parts.
  for_each_part(root, [&](const Component& part) {
    if (const auto* next = dynamic_cast<const ObjectAliases*>(&part)) nic = next;
    const std::vector<Wait> waits = waits_of(part, end);
    add_waits(part, nic, waits, findings.waits);
    for (const Wait& wait : waits) {
      if (!wait.resources.needs.empty()) findings.blocked.push_back({part.path(), wait.resources});
    }
    for (const Counter* counter : part.counters()) {
      const auto place = place_of(*counter);
      if (!place) continue;
      findings.counters.emplace_back(
          *place, Json{{"name", fmt::format("{}.{}", part.path(), counter->name())},
                       {"value", **counter},
                       {"counts", counter->description()}});
    }
  });
  return findings;
}

std::string describe_counters(const Json& counters) {
  std::string text = counters.empty() ? "" : "Counters that may point to the cause:\n";
  for (std::size_t i = 0; i < std::min(counters.size(), kMostCountersPrinted); ++i) {
    text += fmt::format("  {} is {}: {}\n", counters[i]["name"].get<std::string>(),
                        counters[i]["value"].dump(), counters[i]["counts"].get<std::string>());
  }
  if (counters.size() <= kMostCountersPrinted) return text;
  return text +
         fmt::format("  and {} more, in results.json\n", counters.size() - kMostCountersPrinted);
}

}  // namespace

Json stall_json(const Simulation& simulation) {
  Json stall{{"reason", nullptr},
             {"waits", Json::array()},
             {"cycle", Json::array()},
             {"cycle_length", 0},
             {"counters", Json::array()}};
  if (!sc_core::sc_start_of_simulation_invoked() ||
      simulation.ending() == Simulation::Ending::kFinished) {
    return stall;
  }

  stall["reason"] = name_of(simulation.ending());
  const bool has_stalled = simulation.ending() == Simulation::Ending::kStalled;
  std::map<u32, Findings> by_root;
  for (const auto& [position, root] : simulation.roots()) {
    by_root[position] = findings_of(*root, has_stalled ? kForever : systemc_now());
  }
  gather(simulation.ranks(), by_root);

  Json& waits = stall["waits"];
  for (const Task& task : simulation.tasks()) {
    if (task.ended.is_open()) continue;
    waits.push_back(wait_json(
        "workload " + *task.spec->name,
        fmt::format("has not ended, and has completed {} messages", task.result.messages)));
  }
  for (auto& [position, findings] : by_root) {
    std::ranges::move(findings.ramrods, std::back_inserter(waits));
  }
  std::vector<BlockedPart> blocked;
  std::multimap<std::size_t, Json> counters;
  for (auto& [position, findings] : by_root) {
    std::ranges::move(findings.waits, std::back_inserter(waits));
    std::ranges::move(findings.blocked, std::back_inserter(blocked));
    counters.insert(findings.counters.begin(), findings.counters.end());
  }
  stall["cycle"] = find_deadlock(blocked);
  stall["cycle_length"] = stall["cycle"].size();
  for (auto& [place, counter] : counters) stall["counters"].push_back(std::move(counter));
  return stall;
}

std::string describe_stall(const Json& results) {
  const Json& stall = results["stall"];
  if (stall["reason"].is_null()) return {};
  std::string text = stall["reason"] == "stalled" ? "Nothing can move any more:\n"
                                                  : fmt::format("The run was stopped at {} ns:\n",
                                                                results["sim_time_ns"].dump());
  if (!stall["cycle"].empty()) {
    text += fmt::format("  deadlock: each of these waits for the next: {}\n",
                        fmt::join(stall["cycle"].get<std::vector<std::string>>(), ", "));
  }
  const Json& waits = stall["waits"];
  for (std::size_t i = 0; i < std::min(waits.size(), kMostLinesPrinted); ++i) {
    const std::string alias = waits[i].value("known_as", "");
    text +=
        fmt::format("  {} {}{}\n", waits[i]["who"].get<std::string>(),
                    waits[i]["what"].get<std::string>(), alias.empty() ? "" : " (" + alias + ")");
  }
  if (waits.size() > kMostLinesPrinted) {
    text += fmt::format("  and {} more, in results.json\n", waits.size() - kMostLinesPrinted);
  }
  for (const auto& [reason, count] : results["drops"].items()) {
    if (count != 0) text += fmt::format("  dropped: {} x {}\n", count.dump(), reason);
  }
  return text + describe_counters(stall["counters"]);
}

}  // namespace qedsim::sim
