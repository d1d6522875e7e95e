// Expected values are the published formulas, worked by hand.
#include "model/transport/congestion.h"
#include "testbench/unit/support.h"

namespace qedsim::transport {
namespace {

constexpr double kAlphaScale = ReactionPoint::kAlphaOne;

class PointTest : public testing::Test {
 protected:
  void start(std::string_view variant) {
    point = CongestionAlgorithm::find(variant)->make(settings);
  }

  void cnps(int count) {
    for (int i = 0; i < count; ++i) point->on_cnp(now);
  }

  void wait_us(u32 microseconds) {
    now += CoreClock().cycle_at(microseconds * 1us);
    while (point->timer_due() <= now) point->on_timer(point->timer_due());
  }

  /// The rate after each of `count` waits.
  std::vector<u32> rates(int count, u32 microseconds) {
    std::vector<u32> seen;
    for (int i = 0; i < count; ++i) {
      wait_us(microseconds);
      seen.push_back(point->rate());
    }
    return seen;
  }

  ReactionPoint::Settings settings{.react_to_cnps = true,
                                   .max_rate = 40'000'000,
                                   .min_rate = 1'000'000,
                                   .additive_step = 40'000,
                                   .hyper_step = 400'000,
                                   .byte_counter = 10'000'000,
                                   .alpha_period_us = 55,
                                   .increase_period_us = 55,
                                   .gain = 256,
                                   .fast_steps = 5};
  std::unique_ptr<ReactionPoint> point;
  Cycle now = 0;
};

struct EcoreReaction : PointTest {
  EcoreReaction() { start("ecore"); }
};

TEST_F(EcoreReaction, AlphaOfOneHalvesTheRateDownToItsFloor) {
  cnps(1);
  EXPECT_EQ(point->rate(), 20'000'000);
  EXPECT_EQ(point->alpha(), ReactionPoint::kAlphaOne);
  cnps(5);
  EXPECT_EQ(point->rate(), 1'000'000);
}

TEST_F(EcoreReaction, AlphaDecaysAndSoftensTheNextCut) {
  cnps(1);
  wait_us(177 * 55);
  const double alpha = std::pow(255.0 / 256, 177);
  EXPECT_NEAR(point->alpha(), alpha * kAlphaScale, 177);
  cnps(1);
  EXPECT_NEAR(point->rate(), 40'000'000 * (1 - alpha / 2), 400);
  EXPECT_NEAR(point->alpha(), (alpha * 255 + 1) / 256 * kAlphaScale, 178);
}

TEST_F(EcoreReaction, FiveFastStepsThenAdditiveThenHyper) {
  cnps(2);
  // The sixth step aims at 20'040'000.
  EXPECT_EQ(rates(6, 55), (std::vector<u32>{15'000'000, 17'500'000, 18'750'000, 19'375'000,
                                            19'687'500, 19'863'750}));
  point->on_sent(now, 9'999'999);
  EXPECT_EQ(point->rate(), 19'863'750);
  point->on_sent(now, 1);
  EXPECT_EQ(point->rate(), (19'863'750 + 20'080'000) / 2);
  for (int stage = 2; stage <= 5; ++stage) point->on_sent(now, 10'000'000);
  const u32 before = point->rate();
  point->on_sent(now, 10'000'000);
  EXPECT_EQ(point->rate(), divide_up(before + 20'240'000 + 400'000, 2));
}

TEST_F(EcoreReaction, ComesToRestAndStartsAfresh) {
  cnps(1);
  wait_us(1'000'000);
  EXPECT_EQ(point->timer_due(), kNever);
  cnps(1);
  EXPECT_EQ(point->rate(), 20'000'000);
}

struct ConnectxReaction : PointTest {
  ConnectxReaction() {
    settings.alpha_period_us = 1;
    settings.decrease_period_us = 4;
    settings.increase_period_us = 300;
    settings.gain = 0;
    settings.fast_steps = 1;
    start("connectx");
  }
};

TEST_F(ConnectxReaction, ManyCnpsInOnePeriodMakeOneCutAtItsEnd) {
  cnps(3);
  EXPECT_EQ(rates(3, 3), (std::vector<u32>{40'000'000, 20'000'000, 20'000'000}));
}

TEST_F(ConnectxReaction, AlphaGainsOnlyInPeriodsWithACnp) {
  settings.gain = 0x8000;
  cnps(1);  // The first sets alpha to 1, and does not count for its period.
  wait_us(2);
  EXPECT_EQ(point->alpha(), kAlphaScale / 4);
  cnps(1);
  wait_us(1);
  EXPECT_EQ(point->alpha(), kAlphaScale * 5 / 8);
  wait_us(1);
  EXPECT_EQ(point->rate(), 40'000'000 / 32 * 27);
}

TEST_F(ConnectxReaction, ARunOfCutsKeepsItsTarget) {
  for (int cut = 0; cut < 2; ++cut) {
    cnps(1);
    wait_us(4);
  }
  EXPECT_EQ(rates(1, 300), std::vector<u32>{(10'000'000 + 40'000'000) / 2});
}

TEST_F(ConnectxReaction, OneFastStepOneAdditiveThenHyper) {
  cnps(1);
  wait_us(304);
  cnps(1);  // The rate has risen to 30 Gb/s, which becomes the target.
  wait_us(4);
  EXPECT_EQ(rates(4, 300), (std::vector<u32>{22'500'000, 26'270'000, 28'355'000, 29'597'500}));
}

TEST_F(ConnectxReaction, ComesToRest) {
  settings.gain = 256;
  cnps(1);
  wait_us(100'000);
  EXPECT_EQ(point->rate(), 40'000'000);
  EXPECT_EQ(point->timer_due(), kNever);
}

}  // namespace
}  // namespace qedsim::transport
