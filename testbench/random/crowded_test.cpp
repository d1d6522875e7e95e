// NICs so small and slow that work is always under way when an object ends, or a queue overflows.
#include <gtest/gtest.h>

#include "testbench/random/trial.h"

namespace qedsim::sim {
namespace {

using Crowded = testing::TestWithParam<const char*>;

// All QPs share one window of WQEs, so a request is often waiting for it when the client gives up.
TEST_P(Crowded, NoWqeIsFetchedAfterItsQpHasGone) {
  Trial trial{Json::parse(R"({
      "nic": {"pcie": {"latency": "5us"}, "wqe_fetch": {"queues": 1}},
      "hosts": [{"name": "a"}, {"name": "b"}],
      "workloads": [
        {"name": "hasty", "kind": "nfs", "from": "a", "to": "b", "bytes": 9000},
        {"name": "crowd", "kind": "verbs", "from": "a", "to": "b", "qps": 24, "count": 40,
         "size": 8}]
      })"),
              true};
  trial.scenario["nic"]["protocol"] = GetParam();
  for (const char* timeout : {"5us", "20us"}) {
    trial.scenario["workloads"][0]["timeout"] = timeout;
    const Verdict verdict = run_trial(trial);
    EXPECT_FALSE(verdict.all_ended_well);
    EXPECT_TRUE(verdict.complaints.empty()) << describe(trial, verdict);
  }
}

// Each doorbell misses the one context, which takes two trips over PCIe.
TEST_P(Crowded, DoorbellRecoveryEndsHoweverSlowlyTheQueueDrains) {
  Trial trial{Json::parse(R"({
      "stop": "20s",
      "nic": {"doorbell": {"queue": 1}, "qp_context": {"entries": 1}},
      "hosts": [{"name": "a"}, {"name": "b"}],
      "workloads": [{"name": "w", "kind": "verbs", "from": "a", "to": "b", "qps": 80, "size": 8}]
      })")};
  trial.scenario["nic"]["protocol"] = GetParam();
  for (const char* latency : {"10us", "100us"}) {
    trial.scenario["nic"]["pcie"]["latency"] = latency;
    const Verdict verdict = run_trial(trial);
    EXPECT_TRUE(verdict.all_ended_well && verdict.complaints.empty()) << describe(trial, verdict);
  }
}

INSTANTIATE_TEST_SUITE_P(Protocols, Crowded, testing::Values("roce-v2", "iwarp"),
                         [](const auto& row) { return row.index == 0 ? "Roce" : "Iwarp"; });

}  // namespace
}  // namespace qedsim::sim
