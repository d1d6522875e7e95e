#include "firmware/ecore/congestion_setup.h"

#include "hal/hsi/limits.h"

namespace qedsim::ecore {

std::optional<CongestionSetup> setup_of(const ecore_roce_dcqcn_params& params) {
  // The API has no field for the minimum rate, or for the number of fast recovery steps (F). F has
  // the value that the DCQCN paper gives it.
  constexpr u32 kLowestKbps = 100'000;
  constexpr u8 kFastSteps = 5;
  constexpr u32 kLongestCnpIntervalUs = 500'000;

  CongestionSetup setup;
  if (params.notification_point != 0) {
    const u32 interval = params.cnp_send_timeout;
    if (interval < hsi::kShortestCnpIntervalUs || interval > kLongestCnpIntervalUs)
      return std::nullopt;
    setup.cnp_interval_us = interval;
  }
  if (params.reaction_point != 0) {
    setup.limiters = {.react_to_cnps = true,
                      .max_rate = params.rl_max_rate * hsi::kKbpsPerRateUnit,
                      .min_rate = kLowestKbps,
                      .additive_step = params.rl_r_ai * hsi::kKbpsPerRateUnit,
                      .hyper_step = params.rl_r_hai * hsi::kKbpsPerRateUnit,
                      .byte_counter = params.rl_bc_rate,
                      .alpha_period_us = params.dcqcn_k_us,
                      .increase_period_us = params.dcqcn_timeout_us,
                      .gain = params.dcqcn_g,
                      .fast_steps = kFastSteps,
                      .algorithm = hsi::LimiterData::kEcore};
  }
  return setup;
}

std::optional<ecore_roce_dcqcn_params> api_params_for(const CongestionSetup& setup) {
  const hsi::LimiterData wanted = setup.limiters.value_or(hsi::LimiterData{});
  const auto units = [](u32 kbps) { return static_cast<u16>(kbps / hsi::kKbpsPerRateUnit); };
  const ecore_roce_dcqcn_params params{
      .notification_point = static_cast<u8>(setup.cnp_interval_us.has_value()),
      .reaction_point = static_cast<u8>(setup.limiters.has_value()),
      .cnp_send_timeout = setup.cnp_interval_us.value_or(0),
      .rl_bc_rate = wanted.byte_counter,
      .rl_max_rate = units(wanted.max_rate),
      .rl_r_ai = units(wanted.additive_step),
      .rl_r_hai = units(wanted.hyper_step),
      .dcqcn_g = wanted.gain,
      .dcqcn_k_us = wanted.alpha_period_us,
      .dcqcn_timeout_us = wanted.increase_period_us};
  const std::optional<CongestionSetup> round_trip = setup_of(params);
  const bool is_exact =
      round_trip && encode(round_trip->limiters.value_or(hsi::LimiterData{})) == encode(wanted);
  return is_exact ? std::optional(params) : std::nullopt;
}

}  // namespace qedsim::ecore
