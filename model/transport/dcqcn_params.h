#pragma once

#include "hal/base/fraction.h"
#include "hal/base/param.h"
#include "hal/hsi/limiter_data.h"
#include "hal/hsi/limits.h"

namespace qedsim::transport {

/// `limiters` is part of the hardware; the rest is what the verbs driver starts the NIC with.
/// Steps, floors and the byte counter have defaults in proportion to the link's rate.
struct DcqcnParams : ParamGroup {
  using ParamGroup::ParamGroup;

  Param<Flag> enabled{this, "enabled", false,
                      "Send ECN-capable packets, answer marks with CNPs, and obey CNPs"};
  Param<Text> variant{this, "variant", "ecore",
                      "ecore, connectx, or an algorithm that has been added"};
  Param<Fraction> g{this, "g", 1.0 / 256, {0, 0.9999}, "Alpha's gain, kept in units of 2^-16"};
  Param<Duration> alpha_period{
      this, "alpha_period", std::nullopt, {1us, 1s}, "Between updates of alpha; by default 55us"};
  Param<Duration> increase_period{this,
                                  "increase_period",
                                  std::nullopt,
                                  {1us, 1s},
                                  "Between increases; by default 45us, or 55us for connectx"};
  Param<Duration> decrease_period{this,
                                  "decrease_period",
                                  std::nullopt,
                                  {1us, 1s},
                                  "Between the cuts of connectx; by default 4us"};
  Param<Size> byte_counter{
      this,
      "byte_counter",
      std::nullopt,
      {0, 0xffffffff},
      "Bytes sent between the increases of ecore; by default 2ms of the link; 0 is never"};
  Param<Count> fast_steps{
      this, "fast_steps", std::nullopt, {0, 255}, "Steps of fast recovery; by default 1"};
  Param<Rate> rate_ai{this,
                      "rate_ai",
                      std::nullopt,
                      {1_mbps, kFastestPort},
                      "The additive step; by default 2% of the link, or 0.1% for connectx"};
  Param<Rate> rate_hai{this,
                       "rate_hai",
                       std::nullopt,
                       {1_mbps, kFastestPort},
                       "The hyper step; by default 5% of the link, or 1% for connectx"};
  Param<Rate> min_rate{this,
                       "min_rate",
                       std::nullopt,
                       {{1000}, kFastestPort},
                       "No cut goes below it; by default 0.1% of the link, or 1.4% for connectx"};
  Param<Duration> cnp_interval{
      this,
      "cnp_interval",
      std::nullopt,
      {0us, 500ms},
      "The least time between a QP's CNPs; by default 50us, or 0 for connectx"};
  Param<Count> limiters{this,
                        "limiters",
                        64,
                        {1, hsi::kLimiters, Steps::kPowersOfTwo},
                        "A QP shares the limiter that is its index modulo this"};

  void validate() const override;

  /// Whether the variant is one of the two that the host interface names.
  [[nodiscard]] bool is_built_in() const;
  [[nodiscard]] u32 cnp_interval_us() const;
  /// The settings for a NIC on a link of that rate. For `ecore`, steps are rounded to the unit of
  /// its API.
  [[nodiscard]] hsi::LimiterData limiter_data(BitRate link = kQedPort) const;

 private:
  [[nodiscard]] u8 algorithm() const;
};

}  // namespace qedsim::transport
