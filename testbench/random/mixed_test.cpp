// The constrained-random test of whole scenarios. QEDSIM_SEEDS=FIRST..LAST chooses the seeds.
#include <gmock/gmock.h>

#include "testbench/random/draw.h"
#include "testbench/seeds.h"

namespace qedsim::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

void try_scenarios(Focus focus, u64 default_last) {
  const auto [first, last] = chosen_seeds(default_last);
  u64 ended_well = 0;
  for (u64 seed = first; seed <= last; ++seed) {
    const Trial trial = draw_trial(seed, focus);
    const Verdict verdict = run_trial(trial);
    ended_well += verdict.all_ended_well ? 1 : 0;
    EXPECT_TRUE(verdict.complaints.empty()) << "seed " << seed << ": " << describe(trial, verdict);
  }
  const u64 seeds = last - first + 1;
  fmt::print("In {} of {} scenarios every workload has ended well.\n", ended_well, seeds);
  // Faults that excused nearly every run would leave little tested.
  EXPECT_TRUE(seeds < 100 || ended_well > seeds / 2);
}

TEST(RandomSeeds, MixedScenariosEndWithNothingWrong) {
  try_scenarios(Focus::kNone, is_slow() ? 50'000 : 200);
}

TEST(RandomSeeds, SelectiveRepeatBearsLossReorderingAndDuplicates) {
  try_scenarios(Focus::kSelectiveRepeat, is_slow() ? 10'000 : 100);
}

TEST(RandomSeeds, CollectivesEndWithNothingWrong) {
  try_scenarios(Focus::kCollectives, is_slow() ? 5'000 : 40);
}

TEST(RareSeeds, EndWithNothingWrong) {
  // In the first, a corrupted TCP sequence number passes the checksum. In the others, the carrier
  // changes in the cycle of a register write.
  for (const u64 seed : {4612U, 9487U, 9695U}) {
    EXPECT_THAT(run_trial(draw_trial(seed)).complaints, IsEmpty()) << seed;
  }
  // In the first, an ACK comes while a resend waits for a slow PCIe link. In the second, a
  // requester's QP number is used again, towards another QP.
  for (const u64 seed : {169U, 3646U}) {
    EXPECT_THAT(run_trial(draw_trial(seed, Focus::kCollectives)).complaints, IsEmpty()) << seed;
  }
}

TEST(RandomDraws, ReachEveryNicParameterAtItsExtremes) {
  std::set<std::pair<std::string, std::string>> unseen;
  for (const auto& [key, values] : nic_extremes()) {
    for (const std::string& value : values) unseen.emplace(key, value);
  }
  ASSERT_GT(unseen.size(), 100);
  for (u64 seed = 1; seed <= 10'000 && !unseen.empty(); ++seed) {
    const Json nic = draw_trial(seed).scenario["nic"].flatten();
    for (const auto& [key, value] : nic.items()) {
      if (value.is_string()) unseen.erase({key, value});  // An emptied group is null.
    }
  }
  EXPECT_THAT(unseen, IsEmpty());
}

Trial write_that_loses(const char* settings) {
  Trial trial{Json::parse(R"({
      "hosts": [{"name": "a"}, {"name": "b"}],
      "workloads": [{"name": "w", "kind": "verbs", "from": "a", "to": "b", "size": 1}],
      "faults": [{"name": "f", "link": "a", "action": "drop", "nth": 1}]})")};
  trial.scenario["workloads"][0].update(Json::parse(settings));
  return trial;
}

TEST(Verdicts, AHangIsNeverExcused) {
  Trial trial = write_that_loses(R"({"ack_timeout": "0s"})");
  trial.is_impatient = true;
  EXPECT_THAT(run_trial(trial).complaints, Contains(HasSubstr("stalled")));
}

TEST(Verdicts, ALostFrameDoesNotExcuseRunningOutOfRetries) {
  EXPECT_THAT(run_trial(write_that_loses(R"({"retry_count": 0})")).complaints,
              Contains(HasSubstr("retry_exceeded")));
}

}  // namespace
}  // namespace qedsim::sim
