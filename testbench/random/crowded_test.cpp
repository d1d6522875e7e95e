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

// The first workload gives up on a late ramrod and frees its icids, while their destroys still
// wait. Another takes one of them at once.
TEST(LateRamrod, AnIcidThatIsUsedAgainBeforeItsDestroyIsAnsweredStaysKnown) {
  Trial trial{Json::parse(R"({
      "seed": 48478,
      "nic": {"protocol": "roce-v1", "pbl_walker": {"prefetch": false}, "dma": {"transfers": 1}},
      "hosts": [{"name": "a", "memory_latency": "0s"},
                {"name": "b", "nics": 3, "two_level_pbl": true, "page_size": "2MiB"}],
      "workloads": [
        {"name": "w0", "kind": "flows", "load": 1, "duration": "2us"},
        {"name": "w1", "kind": "flows", "load": 0.3, "duration": "6us", "qps": 1},
        {"name": "w2", "kind": "smc", "from": "b", "to": "a", "bytes": 3, "buffer": "16KiB"},
        {"name": "w3", "kind": "nfs", "from": "b", "to": "a", "op": "read", "size": 561,
         "bytes": 264, "credits": 2, "inline_threshold": "4KiB", "timeout": "600s"}],
      "faults": [{"name": "late", "host": "a", "ramrod": "deregister_mr", "action": "delay",
                  "by": "5s", "nth": 1},
                 {"name": "refused", "host": "b", "ramrod": "create_cq", "action": "fail", "nth": 4},
                 {"name": "kept", "host": "b", "ramrod": "deregister_mr", "action": "fail"}]})")};
  for (const u32 flows : {0U, 1U}) {
    trial.scenario["workloads"][flows]["sizes"] = QEDSIM_ROOT "/testbench/random/sizes.cdf";
  }
  const Verdict verdict = run_trial(trial);
  EXPECT_TRUE(verdict.complaints.empty()) << describe(trial, verdict);
}

INSTANTIATE_TEST_SUITE_P(Protocols, Crowded, testing::Values("roce-v2", "iwarp"),
                         [](const auto& row) { return row.index == 0 ? "Roce" : "Iwarp"; });

}  // namespace
}  // namespace qedsim::sim
