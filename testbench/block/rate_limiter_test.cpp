#include "model/nic/queues/rate_limiter.h"

#include "testbench/block/bench.h"

namespace qedsim::nic {
namespace {

/// At 12 Gb/s a cycle carries 4 bytes. Both DCQCN periods are 3750 cycles, and g is 1/2.
class LimiterBench : public Bench {
 protected:
  using Releases = Timeline<RateLimiter::Release>;

  LimiterBench() {
    params.max_rate = 12_gbps;
    params.catch_up = 0;
  }

  Releases releases_for(Timeline<RateLimiter::Charge> charges, Timeline<u8> cnps = {}) {
    limiter.emplace("limiter", domain, params, limiters);
    feed(limiter->settings, {{1, settings}});
    feed(limiter->charges, std::move(charges));
    feed(limiter->cnps, std::move(cnps));
    const Releases& releases = watch(limiter->releases);
    run();
    return releases;
  }

  hsi::LimiterData settings{.react_to_cnps = true,
                            .max_rate = 100'000'000,
                            .min_rate = 1'500'000,
                            .additive_step = 3'000'000,
                            .alpha_period_us = 10,
                            .increase_period_us = 10,
                            .gain = 0x8000,
                            .fast_steps = 1};
  RateLimiter::Params params;
  u32 limiters = RateLimiter::kDefaultLimiters;
  std::optional<RateLimiter> limiter;
};

TEST_F(LimiterBench, AtLineRateAChargeIsReleasedAtOnce) {
  params.max_rate = 100_gbps;
  EXPECT_EQ(releases_for({{10, {0, 4096}}}), (Releases{{10, {0, false}}}));
}

TEST_F(LimiterBench, EachLimiterIsPacedOnItsOwn) {
  EXPECT_EQ(releases_for({{10, {7, 4000}}, {20, {63, 400}}}),
            (Releases{{120, {63, true}}, {1010, {7, true}}}));
}

TEST_F(LimiterBench, FirmwareCanLowerTheCeiling) {
  settings.max_rate = 3'000'000;
  EXPECT_EQ(releases_for({{10, {0, 400}}}), (Releases{{410, {0, true}}}));
}

TEST_F(LimiterBench, FractionsOfACycleAndShortDelaysAreMadeUpFor) {
  // Each charge is worth 100.5 cycles, counted from 20 cycles before the first.
  params.catch_up = 20;
  EXPECT_EQ(releases_for({{1000, {0, 402}}, {1090, {0, 402}}, {1190, {0, 402}}}),
            (Releases{{1081, {0, true}}, {1181, {0, true}}, {1282, {0, true}}}));
}

TEST_F(LimiterBench, LowestLimiterGoesFirstAndOneACycle) {
  EXPECT_EQ(releases_for({{10, {5, 400}}, {11, {2, 396}}}),
            (Releases{{110, {2, true}}, {111, {5, true}}}));
}

TEST_F(LimiterBench, CnpHalvesOnlyItsOwnLimiter) {
  EXPECT_EQ(releases_for({{100, {1, 400}}, {101, {2, 400}}}, {{100, 1}}),
            (Releases{{201, {2, true}}, {300, {1, true}}}));
}

TEST_F(LimiterBench, NumbersWrapAtTheCountOfLimiters) {
  limiters = 4;
  EXPECT_EQ(releases_for({{100, {1, 400}}}, {{50, 5}}), (Releases{{300, {1, true}}}));
}

TEST_F(LimiterBench, AllOfTheChipsLimitersCanBeUsed) {
  limiters = RateLimiter::kMaxLimiters;
  EXPECT_EQ(releases_for({{100, {255, 400}}, {101, {63, 400}}}, {{50, 255}}),
            (Releases{{201, {63, true}}, {300, {255, true}}}));
}

TEST_F(LimiterBench, ConnectxCutsADecreasePeriodAfterTheCnp) {
  settings.algorithm = hsi::LimiterData::kConnectx;
  settings.decrease_period_us = 4;
  EXPECT_EQ(releases_for({{1599, {0, 400}}, {1700, {0, 400}}}, {{100, 0}}),
            (Releases{{1699, {0, true}}, {1900, {0, true}}}));
}

TEST_F(LimiterBench, UnknownAlgorithmIgnoresCnps) {
  settings.algorithm = 200;
  EXPECT_EQ(releases_for({{100, {1, 400}}}, {{50, 1}}), (Releases{{200, {1, true}}}));
}

TEST_F(LimiterBench, CnpIsIgnoredWithoutAReactionPoint) {
  settings.react_to_cnps = false;
  EXPECT_EQ(releases_for({{100, {1, 400}}}, {{50, 1}}), (Releases{{200, {1, true}}}));
}

TEST_F(LimiterBench, CutsStopAtTheLowestRate) {
  EXPECT_EQ(releases_for({{100, {0, 400}}}, {{10, 0}, {11, 0}, {12, 0}, {13, 0}}),
            (Releases{{900, {0, true}}}));
}

TEST_F(LimiterBench, RateIsUnchangedACycleBeforeTheTimer) {
  EXPECT_EQ(releases_for({{3849, {0, 600}}}, {{100, 0}}), (Releases{{3849 + 300, {0, true}}}));
}

TEST_F(LimiterBench, FastRecoveryGoesHalfWayBackOnTheTimer) {
  // From 6 to 9 Gb/s: 3 bytes a cycle.
  EXPECT_EQ(releases_for({{3850, {0, 600}}}, {{100, 0}}), (Releases{{3850 + 200, {0, true}}}));
}

TEST_F(LimiterBench, AdditiveIncreaseFollowsFastRecovery) {
  // Two cuts leave 3 Gb/s with a target of 6. Then 4.5; then the target is 9 and the rate 6.75.
  EXPECT_EQ(releases_for({{7600, {0, 900}}}, {{99, 0}, {100, 0}}),
            (Releases{{7600 + 400, {0, true}}}));
}

TEST_F(LimiterBench, QuietPeriodHalvesAlphaAndSoTheNextCut) {
  // At the timer the rate goes to 9 Gb/s and alpha to 1/2, so the CNP takes a quarter: 6.75.
  EXPECT_EQ(releases_for({{3900, {0, 900}}}, {{100, 0}, {3850, 0}}),
            (Releases{{3900 + 400, {0, true}}}));
}

TEST_F(LimiterBench, CnpRestartsTheTimers) {
  // At 3850 the first CNP's timer would have run out. The rate is still 3 Gb/s.
  EXPECT_EQ(releases_for({{3900, {0, 100}}}, {{100, 0}, {200, 0}}), (Releases{{4000, {0, true}}}));
}

TEST_F(LimiterBench, ByteCounterRaisesTheRateToo) {
  settings.byte_counter = 600;
  EXPECT_EQ(releases_for({{100, {0, 600}}, {401, {0, 300}}}, {{50, 0}}),
            (Releases{{400, {0, true}}, {501, {0, true}}}));
}

TEST_F(LimiterBench, RecoveredLimiterIsBackAtItsCeilingAndAsleep) {
  // That `run` returns at all shows that both timers have stopped.
  EXPECT_EQ(releases_for({{1'000'000, {0, 400}}}, {{100, 0}}), (Releases{{1'000'100, {0, true}}}));
}

}  // namespace
}  // namespace qedsim::nic
