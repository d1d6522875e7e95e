#include <map>

#include "testbench/block/bench.h"

namespace qedsim {
namespace {

/// Passes a token a cycle, and notes when it is stepped.
struct Relay : Block {
  using Block::Block;

  void step(Cycle now) override {
    steps.push_back(now);
    if (!in.empty() && out.has_credit()) out.push(in.pop());
  }

  Input<int> in{this, "in"};
  Output<int> out{this};
  std::vector<Cycle> steps;
};

using Kernel = Bench;

TEST_F(Kernel, IdleBlockIsNotStepped) {
  constexpr Cycle kFiveSeconds = 5 * 375'000'000ULL;
  Relay relay("relay", domain);
  feed(relay.in, {{10, 1}, {kFiveSeconds, 2}});
  const auto& seen = watch(relay.out);
  run();
  EXPECT_EQ(seen, (Timeline<int>{{10, 1}, {kFiveSeconds, 2}}));
  EXPECT_THAT(relay.steps, testing::ElementsAre(0, 10, kFiveSeconds));
}

TEST_F(Kernel, TokenAndCreditEachTakeACycle) {
  // The receiver is stepped first, which must not let the sender see the credit early.
  Relay second("second", domain);
  Relay first("first", domain);
  first.out.connect(second.in, 1);
  feed(first.in, {{10, 1}, {10, 2}, {10, 3}});
  const auto& seen = watch(second.out);
  run();
  EXPECT_EQ(seen, (Timeline<int>{{11, 1}, {13, 2}, {15, 3}}));
}

TEST_F(Kernel, PortIsConnectedOnce) {
  Relay first("first", domain);
  Relay second("second", domain);
  Relay third("third", domain);
  first.out.connect(second.in, 1);
  EXPECT_THAT([&] { first.out.connect(third.in, 1); },
              testing::ThrowsMessage<std::logic_error>(testing::HasSubstr(
                  "bench.first to bench.third.in: the output is connected already")));
  EXPECT_THAT([&] { third.out.connect(second.in, 1); },
              testing::ThrowsMessage<std::logic_error>(
                  testing::HasSubstr("the input is connected already")));
}

TEST_F(Kernel, UnconnectedOutputHasNoCredit) {
  Relay relay("relay", domain);
  EXPECT_FALSE(relay.out.has_credit());
}

TEST_F(Kernel, DepthOfTwoPassesATokenEveryCycle) {
  Relay first("first", domain);
  Relay second("second", domain);
  first.out.connect(second.in, 2);
  feed(first.in, {{10, 1}, {10, 2}, {10, 3}});
  const auto& seen = watch(second.out);
  run();
  EXPECT_EQ(seen, (Timeline<int>{{11, 1}, {12, 2}, {13, 3}}));
}

TEST_F(Kernel, QueueThatGrowsWhileItDrainsKeepsItsOrder) {
  struct Doubler : Relay {
    using Relay::Relay;
    void step(Cycle /*now*/) override {
      if (in.empty() || !out.has_credit(2)) return;
      const int token = in.pop();
      out.push(2 * token);
      out.push(2 * token + 1);
    }
  };
  Doubler first("first", domain);
  Relay second("second", domain);
  first.out.connect(second.in, 16);
  feed(first.in, {{10, 0}, {30, 1}, {31, 2}, {32, 3}, {33, 4}});
  const auto& seen = watch(second.out);
  run();
  Timeline<int> expected{{11, 0}, {12, 1}};
  for (int token = 2; token < 10; ++token) expected.emplace_back(29 + token, token);
  EXPECT_EQ(seen, expected);
}

TEST_F(Kernel, RunAheadStopsJustShortOfTheInboundDelay) {
  Relay relay("relay", domain);
  feed(relay.in, {{74, 1}, {75, 2}});
  watch(relay.out);
  domain.add_inbound_delay(200ns);  // 75 cycles.
  sc_core::sc_start(to_systemc(1ns));
  EXPECT_THAT(relay.steps, testing::ElementsAre(0, 74));
}

TEST_F(Kernel, TokenBehindOneThatIsDueLaterWakesItsBlock) {
  Relay relay("relay", domain);
  feed(relay.in, {{300, 1}, {10, 2}, {400, 3}});
  const auto& seen = watch(relay.out);
  run();
  EXPECT_EQ(seen, (Timeline<int>{{300, 1}, {301, 2}, {400, 3}}));
}

TEST_F(Kernel, TokenThatLostToOneFromOutsideWakesItsBlock) {
  struct Listener : Relay {
    using Relay::Relay;
    void step(Cycle now) override {
      if (outside.empty()) return Relay::step(now);
      outside.pop();
    }
    Inbox<int> outside{this, "outside"};
  };
  Listener block("block", domain);
  block.outside.deliver(0, CoreClock().time_of(9));
  feed(block.in, {{9, 1}});
  const auto& seen = watch(block.out);
  run();
  EXPECT_EQ(seen, (Timeline<int>{{10, 1}}));
}

TEST(Calendar, GivesWhatASortedMapGives) {
  Calendar calendar;
  std::map<Cycle, Calendar::Blocks> expected;
  Random random(1, "calendar");
  Cycle start = 0;
  for (int round = 0; round < 20'000; ++round) {
    for (u64 count = random.below(3); count > 0; --count) {
      // On both sides of the wheel's end, at 64.
      const Cycle ahead = random.below(std::array{2U, 70U, 200U, 5000U}[random.below(4)]);
      const Calendar::Blocks block = u64{1} << random.below(Calendar::kMaxBlocks);
      ahead == 0 && random.below(2) == 0 ? calendar.add_next(block)
                                         : calendar.add(start + ahead, block);
      expected[start + ahead] |= block;
    }
    ASSERT_EQ(calendar.next(), expected.empty() ? kNever : expected.begin()->first);
    if (expected.empty()) continue;
    const auto [cycle, blocks] = *expected.begin();
    ASSERT_EQ(calendar.take(cycle), blocks);
    expected.erase(cycle);
    start = cycle + 1;
  }
}

}  // namespace
}  // namespace qedsim
