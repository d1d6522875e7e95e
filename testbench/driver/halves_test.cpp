// What the halves of a workload are built from.
#include <gmock/gmock.h>

#include "sim/host/cpu.h"
#include "sim/workloads/halves/channel.h"
#include "sim/workloads/result.h"

namespace qedsim::sim {
namespace {

class OutOfBand : public testing::Test {
 protected:
  ~OutOfBand() override { cpu_.halt_threads(); }

  void at(Time time, std::function<void()> action) {
    cpu_.spawn([this, time, action = std::move(action)] {
      cpu_.spend(time);
      action();
    });
  }
  void note(std::string_view what) { log_ += fmt::format("{}@{} ", what, cpu_.now() / 1ns); }

  Cpu cpu_{"cpu"};
  Border border_;
  Channel channel_{cpu_, border_, 100ns};
  std::string log_;
};

TEST_F(OutOfBand, MessagesKeepTheirOrderAndTakeTheDelayOnlyBetweenHosts) {
  const Channel::Mailbox sender = channel_.add_mailbox(0);
  const Channel::Mailbox neighbour = channel_.add_mailbox(0);
  const Channel::Mailbox far = channel_.add_mailbox(1);
  channel_.on<FlowFailed>(sender, [&](FlowFailed) { note("reply"); });
  channel_.on<FlowFailed>(neighbour, [&](FlowFailed) { note("neighbour"); });
  channel_.on<FlowFailed>(far, [&](FlowFailed failed) {
    note(std::to_string(failed.flow));
    if (failed.flow == 2) channel_.send(far, sender, failed);
  });
  at(5ns, [&] {
    channel_.send(sender, far, FlowFailed{1});
    channel_.send(sender, far, FlowFailed{2});
    channel_.send(sender, neighbour, FlowFailed{});
  });
  sc_core::sc_start();
  EXPECT_EQ(log_, "neighbour@5 1@105 2@105 reply@205 ");
}

TEST_F(OutOfBand, ABarrierOpensForAllAtOnceAndReportsAFailureFromItsRoundOn) {
  Barrier barrier(channel_, 2);
  for (const Time start : {Time{10ns}, Time{50ns}}) {
    at(start, [&, start] {
      for (u64 round = 0; round < 3; ++round) {
        barrier.arrive(round != 1 || start != 10ns);
        note(barrier.wait(round) ? "ok" : "failed");
      }
    });
  }
  sc_core::sc_start();
  EXPECT_EQ(log_, "ok@150 ok@150 failed@250 failed@250 failed@350 failed@350 ");
}

TEST_F(OutOfBand, AHandlersExceptionKeepsItsType) {
  const Channel::Mailbox mailbox = channel_.add_mailbox(Channel::kAllHosts);
  channel_.on<FlowFailed>(mailbox, [](FlowFailed) { throw InputError("the disk is full"); });
  at(1ns, [&] { channel_.send(mailbox, mailbox, FlowFailed{}); });
  sc_core::sc_start();
  EXPECT_THROW(cpu_.rethrow_failure(), InputError);
}

TEST(MergedResult, HasTheEarliestFailureOnceAllHalvesHaveEnded) {
  const WorkloadResult source{
      .status = "flushed",
      .failed_at = 9us,
      .messages = 2,
      .flows = {{.index = 1, .start = 1us, .finish = 9us, .status = "flushed", .failed_at = 9us},
                {.index = 0, .status = "ok"}}};
  const WorkloadResult target{
      .status = "data_mismatch",
      .failed_at = 8us,
      .bytes = 5,
      .flows = {{.index = 0},
                {.index = 1, .bytes = 5, .status = "data_mismatch", .failed_at = 8us}}};
  WorkloadResult merged{.status = "ok"};
  merged.merge(source);
  merged.merge(target);
  EXPECT_EQ(std::tuple(merged.status, merged.messages, merged.bytes),
            std::tuple("data_mismatch", 2U, 5U));
  EXPECT_EQ(merged.flows.at(0).status, "ok");
  const FlowResult& failed = merged.flows.at(1);
  EXPECT_EQ(std::tuple(failed.status, failed.bytes, *failed.finish - *failed.start),
            std::tuple("data_mismatch", 5U, 8us));

  merged.merge({});
  merged.merge(source);
  EXPECT_EQ(merged.status, "");
}

}  // namespace
}  // namespace qedsim::sim
