// Each half checks its own memory. These tests damage what the NIC has written there.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <numeric>

#include "sim/app/run/results.h"

namespace qedsim::sim {
namespace {

constexpr u32 kMessageBytes = 1024;
/// One way, between the two hosts. The out-of-band channel takes as long.
constexpr Time kCableDelay = 20us;

struct Traffic {
  const char* name;
  const char* op;  ///< Null for the `flows` workload.
  u32 landing_host;
};

constexpr Traffic kVerbsWrite{"Write", "write", 1};
constexpr Traffic kFlowsWrite{"Flows", nullptr, 1};
constexpr Traffic kAllTraffic[] = {
    kVerbsWrite,           kFlowsWrite,         {"WriteWithImmediate", "write_imm", 1},
    {"Flush", "flush", 1}, {"Read", "read", 0}, {"Send", "send", 1}};

std::unique_ptr<Scenario> one_message(const Traffic& traffic) {
  const std::string list = fmt::format("{}flows-{}.txt", testing::TempDir(), getpid());
  std::ofstream(list) << fmt::format("a b 0 100 {} 0\n", kMessageBytes);
  const std::string keys =
      traffic.op != nullptr
          ? fmt::format("kind: verbs, from: a, to: b, op: {}, size: {}", traffic.op, kMessageBytes)
          : fmt::format("kind: flows, file: '{}'", list);
  auto scenario = parse_scenario(fmt::format(R"(
hosts: [{{name: a}}, {{name: b}}]
fabric: {{topology: direct, link: {{delay: {}}}}}
workloads:
  - {{name: load, {}}}
  - {{name: next, kind: verbs, from: a, to: b, size: 0, after: load}})",
                                             format_time(kCableDelay), keys),
                                 "test");
  std::filesystem::remove(list);
  return scenario;
}

/// Moves one message, and changes the first bytes of it that land.
class PayloadCheck : public testing::TestWithParam<Traffic>, private BusListener {
 protected:
  using Damage = std::function<void(std::vector<u8>&)>;

  static void erase(std::vector<u8>& bytes) { std::ranges::fill(bytes, 0); }

  /// With `repair_after`, the right bytes land again that much later.
  void run(Damage damage, std::optional<Time> repair_after = std::nullopt) {
    damage_ = std::move(damage);
    repair_after_ = repair_after;
    host().bus().add(*this);
    simulation_.run();
    ASSERT_FALSE(damage_) << "no payload has landed";
  }

  void expect_mismatch(u64 bytes) const {
    const WorkloadResult& result = simulation_.tasks().front().result;
    EXPECT_GT(bytes, 0);
    EXPECT_EQ(result.mismatched_bytes, bytes);
    EXPECT_EQ(result.status, "data_mismatch");
    EXPECT_EQ(result.flows.at(0).status, "data_mismatch");
    EXPECT_TRUE(simulation_.tasks().back().skipped);
  }

  std::unique_ptr<Scenario> scenario_ = one_message(GetParam());
  Simulation simulation_{*scenario_, {}};
  u64 changed_bytes_ = 0;

 private:
  Host& host() { return *simulation_.hosts()[GetParam().landing_host]; }

  void dma(const HostMemory::Place& place, u64 /*address*/, ByteView bytes,
           bool is_write) override {
    if (!is_write || !place.is_application_buffer || !damage_) return;
    const std::vector<u8> right(bytes.begin(), bytes.end());
    std::vector<u8> damaged = right;
    std::exchange(damage_, nullptr)(damaged);
    changed_bytes_ = std::inner_product(right.begin(), right.end(), damaged.begin(), u64{0},
                                        std::plus(), std::not_equal_to());
    host().memory().write(place, damaged);
    if (!repair_after_) return;
    simulation_.cpu().spawn([this, place, right] {
      simulation_.cpu().spend(*repair_after_);
      host().memory().write(place, right);
    });
  }

  Damage damage_;
  std::optional<Time> repair_after_;
};

TEST_P(PayloadCheck, FindsAWrongByte) {
  run([](std::vector<u8>& bytes) { bytes[77] ^= 1; });
  expect_mismatch(1);
}

TEST_P(PayloadCheck, FindsMissingBytes) {
  run(erase);
  expect_mismatch(changed_bytes_);
}

TEST_P(PayloadCheck, FindsMisplacedBytes) {
  run([](std::vector<u8>& bytes) { std::ranges::rotate(bytes, bytes.begin() + 64); });
  expect_mismatch(changed_bytes_);
}

/// A WRITE completes one cable delay after it has landed, and its target hears of that after
/// another. In between, the bytes are late but look right. A READ or a SEND completes at once.
TEST_P(PayloadCheck, FindsLateBytes) {
  run(erase, kCableDelay * 3 / 2);
  const std::string_view name = GetParam().name;
  expect_mismatch(name == "Read" || name == "Send" ? changed_bytes_ : kMessageBytes);
}

const auto kTrafficName = [](const auto& row) { return row.param.name; };
INSTANTIATE_TEST_SUITE_P(Halves, PayloadCheck, testing::ValuesIn(kAllTraffic), kTrafficName);

using WriteCheck = PayloadCheck;

TEST_P(WriteCheck, AcceptsBytesThatLandBeforeTheCompletion) {
  run(erase, kCableDelay);
  for (const Task& task : simulation_.tasks()) EXPECT_EQ(task.result.status, "ok");
}

INSTANTIATE_TEST_SUITE_P(Halves, WriteCheck, testing::Values(kVerbsWrite, kFlowsWrite),
                         kTrafficName);

/// Damages the first packet of a ring all-reduce that lands at one of three hosts.
using Change = void (*)(std::vector<u8>&);
class CollectiveCheck : public testing::TestWithParam<Change>, protected BusListener {
 protected:
  void dma(const HostMemory::Place& place, u64 /*address*/, ByteView bytes,
           bool is_write) override {
    if (!is_write || !place.is_application_buffer || memory_ == nullptr) return;
    std::vector<u8> damaged(bytes.begin(), bytes.end());
    GetParam()(damaged);
    std::exchange(memory_, nullptr)->write(place, damaged);
  }

  HostMemory* memory_ = nullptr;
};

TEST_P(CollectiveCheck, EveryHostFindsThatTheSumIsWrong) {
  const auto scenario = parse_scenario(
      "hosts: [{name: h, count: 3}]\nworkloads: [{kind: collective, size: 12KiB}]", "test");
  Simulation simulation(*scenario, {});
  memory_ = &simulation.hosts()[1]->memory();
  simulation.hosts()[1]->bus().add(*this);
  simulation.run();
  for (const Task::Part& rank : simulation.tasks().front().parts) {
    EXPECT_EQ(rank.workload->result().status, "data_mismatch");
  }
  Json results = collect_results(simulation);
  judge(simulation, results);
  EXPECT_EQ(results["passed"], false);
}

void flip_a_bit(std::vector<u8>& bytes) { bytes[77] ^= 1; }
void misplace(std::vector<u8>& bytes) { std::ranges::rotate(bytes, bytes.begin() + 64); }

INSTANTIATE_TEST_SUITE_P(Halves, CollectiveCheck, testing::Values(flip_a_bit, misplace));

TEST(NfsCheck, TheServerFindsAWrongByteInAWrite) {
  struct Corrupter : BusListener {
    void dma(const HostMemory::Place& place, u64 /*address*/, ByteView bytes,
             bool is_write) override {
      // Only the file's data comes in full packets.
      if (!is_write || bytes.size() != 1024 || memory == nullptr) return;
      std::exchange(memory, nullptr)->write(place, Bytes<1>{static_cast<u8>(~bytes[0])});
    }
    HostMemory* memory = nullptr;
  } corrupter;
  const auto scenario = parse_scenario(
      "hosts: [{name: a}, {name: b}]\n"
      "workloads: [{kind: nfs, from: a, to: b, bytes: 16KiB, start: 1ms}]",
      "test");
  Simulation simulation(*scenario, {});
  Host& server = *simulation.hosts()[1];
  server.bus().add(corrupter);
  simulation.cpu().spawn([&] {
    simulation.cpu().spend(1ms);
    corrupter.memory = &server.memory();
  });
  simulation.run();
  const WorkloadResult& result = simulation.tasks().front().result;
  EXPECT_EQ(result.mismatched_bytes, 1);
  EXPECT_EQ(result.flows.at(0).status, "data_mismatch");
}

}  // namespace
}  // namespace qedsim::sim
