// How DCQCN's settings get from a scenario to the NIC.
#include "model/transport/congestion.h"

#include <gtest/gtest.h>

#include "sim/app/run/simulation.h"

namespace qedsim::sim {
namespace {

/// Drops to `min_rate` on the first CNP, for good.
class Surrender final : public transport::ReactionPoint {
 public:
  explicit Surrender(const Settings& settings) : rate_(settings.min_rate) {}

  [[nodiscard]] u32 rate() const override { return rate_; }
  [[nodiscard]] Cycle timer_due() const override { return kNever; }
  void on_cnp(Cycle /*now*/) override {}
  void on_timer(Cycle /*now*/) override {}

 private:
  u32 rate_;
};

const transport::CongestionAlgorithm kSurrender(
    "surrender", transport::CongestionAlgorithm::factory_of<Surrender>);

/// Asks for its period before anything could have been handed to it.
class Periodic final : public transport::ReactionPoint {
 public:
  explicit Periodic(const Settings& settings) : period_(cycles_in(settings.increase_period_us)) {}

  [[nodiscard]] u32 rate() const override { return 1; }
  [[nodiscard]] Cycle timer_due() const override { return period_; }
  void on_cnp(Cycle /*now*/) override {}
  void on_timer(Cycle /*now*/) override {}

 private:
  Cycle period_;
};

const transport::CongestionAlgorithm kPeriodic(
    "periodic", transport::CongestionAlgorithm::factory_of<Periodic>);

TEST(Congestion, AnAddedAlgorithmCountsInItsOwnNicsCycles) {
  const hsi::LimiterData settings{.increase_period_us = 10};
  EXPECT_EQ(kPeriodic.make(settings, {750_mhz, 64})->timer_due(), 7500);
  EXPECT_EQ(kPeriodic.make(settings, {375_mhz, 64})->timer_due(), 3750);
}

TEST(Congestion, AnAddedAlgorithmIsSelectedByName) {
  const auto scenario = parse_scenario(R"(
nic: {dcqcn: {enabled: true, variant: surrender, min_rate: 10Gbps}}
hosts: [{name: a}, {name: b}]
workloads:
  - {name: marked, kind: verbs, from: a, to: b, size: 0}
  - {name: slowed, kind: verbs, from: a, to: b, size: 1MiB, start: 1ms}
faults: [{link: a, direction: tx, action: mark, nth: 1}]
)",
                                       "added.yaml", {"nic.dcqcn.limiters=1"});
  EXPECT_FALSE(scenario->nic.dcqcn.is_built_in());
  Simulation simulation(*scenario, {});
  simulation.run();
  // 1024 packets of 1106 bytes on the wire take 906 us at 10 Gb/s.
  EXPECT_NEAR(to_nanoseconds(simulation.tasks()[1].result.latency.max()), 906'000, 8'000);
}

std::optional<ecore_roce_dcqcn_params> api_params_of(const transport::DcqcnParams& params) {
  return ecore::api_params_for({params.cnp_interval_us(), params.limiter_data()});
}

TEST(Congestion, TheVendorsDefaultsGoThroughTheApiInItsUnits) {
  transport::DcqcnParams params;
  params.increase_period = 55us;
  params.fast_steps = 5;
  params.rate_ai = 5_mbps;
  params.rate_hai = 50_mbps;
  const auto api = api_params_of(params);
  ASSERT_TRUE(api.has_value());
  EXPECT_EQ(std::tuple(api->rl_max_rate, api->rl_r_ai, api->rl_r_hai, api->dcqcn_g),
            std::tuple(62'500, 3, 31, 256));
  EXPECT_EQ(std::tuple(api->cnp_send_timeout, api->dcqcn_k_us, api->dcqcn_timeout_us),
            std::tuple(50U, 55U, 55U));
  params.fast_steps = 1;
  EXPECT_FALSE(api_params_of(params).has_value());
}

TEST(Congestion, DefaultsAreSharesOfTheLinkAndGivenValuesAreNot) {
  transport::DcqcnParams params;
  const auto rates_at = [&](BitRate link) {
    const hsi::LimiterData data = params.limiter_data(link);
    return std::array{data.additive_step, data.hyper_step, data.min_rate, data.byte_counter};
  };
  using Four = std::array<u32, 4>;
  EXPECT_EQ(rates_at(400_gbps), (Four{8'000'000, 20'000'000, 400'000, 100'000'000}));
  // A step of less than ecore's unit of 1.6 Mb/s must not vanish.
  EXPECT_EQ(rates_at(10_mbps), (Four{1600, 1600, 10, 2500}));
  params.variant = "connectx";
  params.rate_hai = 200_mbps;
  EXPECT_EQ(rates_at(25_gbps), (Four{25'000, 200'000, 350'000, 0}));
}

TEST(Congestion, TheApiRefusesACnpIntervalOutsideItsRange) {
  EXPECT_FALSE(ecore::setup_of({.notification_point = 1, .cnp_send_timeout = 49}).has_value());
  EXPECT_FALSE(ecore::setup_of({.notification_point = 1, .cnp_send_timeout = 500'001}).has_value());
}

}  // namespace
}  // namespace qedsim::sim
