// Random scenarios give the same bytes on any number of ranks. QEDSIM_SEEDS chooses the seeds.
#include <gmock/gmock.h>

#include "hal/base/file.h"
#include "sim/app/run/run.h"
#include "testbench/random/draw.h"
#include "testbench/random/forked_ranks.h"
#include "testbench/seeds.h"

namespace qedsim::sim {
namespace {

using testing::Each;
using testing::IsEmpty;

/// Gives the scenario more hosts, a fabric of several switches, and faults that reach across it.
void enlarge(Json& scenario, Random& random) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random.below(choices.size())];
  };
  const auto add_fault = [&](const char* text) -> Json& {
    Json rule = Json::parse(text);
    rule.update({{"name", fmt::format("g{}", scenario["faults"].size())}, {"optional", true}});
    return scenario["faults"].emplace_back(rule);
  };
  scenario["hosts"].push_back({{"name", "h"}, {"count", 4 + random.below(5)}});
  scenario["workloads"].push_back({{"name", "mesh"},
                                   {"kind", "verbs"},
                                   {"from", "h"},
                                   {"to", "h"},
                                   {"pairing", "permutation"},
                                   {"op", pick({"write", "read", "send"})},
                                   {"size", pick({"100", "20KB"})},
                                   {"count", 6}});
  Json& fabric = scenario["fabric"];
  if (!fabric.contains("topology")) fabric["topology"] = pick({"leaf-spine", "fat-tree"});
  fabric["link"]["delay"] = pick({"300ns", "1us", "4us"});
  fabric["uplink"]["delay"] = pick({"200ns", "1us", "7us"});
  fabric["reroute_after"] = pick({"0s", "20us"});
  if (random.below(2) == 0) {
    add_fault(R"({"action": "down", "link": ["tor1", "agg0"], "for": "30us"})")["at"] =
        fmt::format("{}us", 30 + random.below(100));
  }
  if (random.below(2) == 0) {
    add_fault(R"({"action": "down", "link": "agg1", "for": "5us", "after": {"nth": 7}})");
  }
  if (scenario["nic"]["protocol"] != "iwarp" && random.below(2) == 0) {
    add_fault(R"({"action": "drop", "match": {"qp": 0, "psn": 2, "attempt": 1}})")["link"] =
        pick({"h", "agg0", "tor0"});
  }
}

Trial draw_for_ranks(u64 seed) {
  Random random(seed, "ranks");
  constexpr std::array kFoci{Focus::kNone, Focus::kNone, Focus::kSelectiveRepeat,
                             Focus::kCollectives};
  Trial trial = draw_trial(seed, kFoci[random.below(kFoci.size())]);
  if (random.below(2) == 0) enlarge(trial.scenario, random);
  return trial;
}

/// Each output but `run.json`, by its name.
std::map<std::string, std::string> outputs_on(u32 ranks, const Trial& trial) {
  const TemporaryFolder folder;
  const std::vector<std::string> errors = run_on_forked_ranks(ranks, [&](Ranks& all) {
    const RunOptions options{.output_folder = folder.path(),
                             .recording = {.pcap = true, .timeline = true},
                             .log_level = LogLevel::kOff};
    run_scenario(*parse_trial(trial), options, all,
                 [](const Simulation&, Time) { return std::nullopt; });
  });
  EXPECT_THAT(errors, Each(IsEmpty()));
  std::map<std::string, std::string> outputs;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const std::vector<u8> bytes = read_file(entry.path(), 1_GiB);
    outputs[entry.path().filename()] = {bytes.begin(), bytes.end()};
  }
  EXPECT_EQ(Json::parse(outputs.at("run.json"))["ranks"], ranks);
  outputs.erase("run.json");
  return outputs;
}

void compare_ranks(u64 seed) {
  const Trial trial = draw_for_ranks(seed);
  SCOPED_TRACE(fmt::format("seed {}: {}", seed, trial.scenario.dump()));
  const auto alone = outputs_on(1, trial);
  EXPECT_TRUE(alone.contains("results.json") && alone.contains("a.nic0.pcap"));
  for (const u32 ranks : {2U, 3U, 5U}) {
    auto spread = outputs_on(ranks, trial);
    EXPECT_EQ(spread.size(), alone.size());
    std::erase_if(spread, [&](const auto& file) { return alone.at(file.first) == file.second; });
    for (const auto& [name, bytes] : spread) ADD_FAILURE() << name << " differs on " << ranks;
  }
}

TEST(RandomSeeds, GiveTheSameOutputsOnAnyNumberOfRanks) {
  const auto [first, last] = chosen_seeds(is_slow() ? 1000 : 30);
  for (u64 seed = first; seed <= last; ++seed) compare_ranks(seed);
}

TEST(RareSeeds, GiveTheSameOutputsOnAnyNumberOfRanks) {
  // A slow clock makes the MAC report a frame 20 us after it has arrived.
  for (const u64 seed : {674U, 797U}) compare_ranks(seed);
}

TEST(ForkedRanks, AllLearnOfTheFirstFailureWhereverTheyWait) {
  const std::vector<std::string> errors = run_on_forked_ranks(4, [](Ranks& ranks) {
    ranks.meet();
    if (ranks.own() % 2 == 1) throw InputError(fmt::format("rank {} is unwell", ranks.own()));
    if (ranks.is_first()) ranks.meet();
  });
  EXPECT_EQ(errors, std::vector<std::string>(4, "rank 1 is unwell"));
}

}  // namespace
}  // namespace qedsim::sim
