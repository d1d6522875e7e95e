// Fails, and delays past ecore's timeout, each ramrod that each kind of workload sends.
#include <gtest/gtest.h>

#include "testbench/random/trial.h"

namespace qedsim::sim {
namespace {

struct Subject {
  const char* name;
  const char* nic;
  const char* workload;
};

constexpr const char* kRoce = "{}";
constexpr const char* kIwarp = R"({"protocol": "iwarp"})";
constexpr const char* kFlows = R"({"kind": "flows", "load": 1, "duration": "2us", "qps": 2,
                                   "sizes": ")" QEDSIM_ROOT R"(/testbench/random/sizes.cdf"})";
constexpr const char* kNfs = R"({"kind": "nfs", "bytes": 20000})";
constexpr const char* kSrq = R"({"kind": "verbs", "op": "send", "srq": true, "qps": 2})";
constexpr const char* kPingpong = R"({"kind": "verbs", "op": "send", "pattern": "pingpong"})";
constexpr const char* kInvalidate = R"({"kind": "verbs", "op": "send_inv", "depth": 1})";

constexpr auto kSubjects = std::to_array<Subject>({
    {"Dcqcn", R"({"dcqcn": {"enabled": true}})", R"({"kind": "verbs", "completion": "interrupt"})"},
    {"Cm", kRoce, R"({"kind": "verbs", "connect": "cm", "op": "read", "qps": 2})"},
    {"Datagrams", kRoce, R"({"kind": "verbs", "connect": "cm", "op": "send", "transport": "ud"})"},
    {"Srq", kRoce, kSrq},
    {"Pingpong", kRoce, kPingpong},
    {"Invalidate", kRoce, kInvalidate},
    {"Flows", kRoce, kFlows},
    {"Collective", kRoce, R"({"kind": "collective", "size": 100, "connect": "cm"})"},
    {"Nfs", kRoce, kNfs},
    {"Smc", kRoce, R"({"kind": "smc", "bytes": 20000, "buffer": "16KiB"})"},
    {"IwarpSrq", kIwarp, kSrq},
    {"IwarpPingpong", kIwarp, kPingpong},
    {"IwarpInvalidate", kIwarp, kInvalidate},
    {"IwarpFlows", kIwarp, kFlows},
    {"IwarpNfs", kIwarp, kNfs},
});

Trial trial_of(const Subject& subject, Json faults) {
  Json workload = Json::parse(subject.workload);
  workload["name"] = "w";
  if (workload["kind"] != "collective") workload.update({{"from", "a"}, {"to", "b"}});
  return {{{"stop", "3600s"},
           {"nic", Json::parse(subject.nic)},
           {"hosts", {{{"name", "a"}}, {{"name", "b"}}}},
           {"workloads", Json::array({workload})},
           {"faults", std::move(faults)}}};
}

/// A rule for each ramrod and host, which only counts.
Json counting_rules() {
  Json rules = Json::array();
  for (const char* host : {"a", "b"}) {
    for (const std::string& ramrod : enum_names<hsi::RamrodId>()) {
      if (ramrod.empty()) continue;
      rules.push_back({{"name", fmt::format("{}_{}", host, ramrod)},
                       {"host", host},
                       {"ramrod", ramrod},
                       {"action", "fail"},
                       {"nth", 1'000'000},
                       {"optional", true}});
    }
  }
  return rules;
}

/// One for each ramrod that a healthy run sends, and one for all of a kind at once.
std::vector<Json> striking_rules(const Verdict& healthy) {
  std::vector<Json> rules;
  for (Json rule : counting_rules()) {
    const u64 sent = healthy.faults[rule["name"].get<std::string>()]["matched"];
    for (u64 nth = 0; sent != 0 && nth <= sent; ++nth) {
      rule["nth"] = nth;
      if (nth == 0) rule.erase("nth");
      rules.push_back(rule);
      rules.emplace_back(rule).update({{"action", "delay"}, {"by", "6s"}});
    }
  }
  return rules;
}

using RamrodSweep = testing::TestWithParam<Subject>;

TEST_P(RamrodSweep, LeavesNoHangLeakOrStrayDma) {
  const Verdict healthy = run_trial(trial_of(GetParam(), counting_rules()));
  ASSERT_TRUE(healthy.all_ended_well) << testing::PrintToString(healthy.complaints);
  const std::vector<Json> rules = striking_rules(healthy);
  ASSERT_GT(rules.size(), 40);
  // The stride is odd, so that it takes both actions.
  for (std::size_t index = 0; index < rules.size(); index += is_slow() ? 1 : 7) {
    const Trial trial = trial_of(GetParam(), Json::array({rules[index]}));
    const Verdict verdict = run_trial(trial);
    ASSERT_TRUE(!verdict.complaints.empty() || verdict.faults.front()["fired"] != 0);
    EXPECT_TRUE(verdict.complaints.empty()) << describe(trial, verdict);
  }
}

INSTANTIATE_TEST_SUITE_P(Workloads, RamrodSweep, testing::ValuesIn(kSubjects),
                         [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace qedsim::sim
