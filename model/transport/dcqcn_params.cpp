#include "model/transport/dcqcn_params.h"

#include <fmt/format.h>

#include <cmath>

#include "model/transport/congestion.h"

namespace qedsim::transport {
namespace {

using hsi::LimiterData;

template <class Kind>
typename Kind::Value given_or(const Param<Kind>& param, typename Kind::Value fallback) {
  return param.has_value() ? *param : fallback;
}

u32 whole_microseconds(Time time) { return static_cast<u32>(time / 1us); }

}  // namespace

void DcqcnParams::validate() const {
  if (CongestionAlgorithm::find(lower_case(trim(*variant))) == nullptr) {
    variant.refuse(fmt::format("'{}' is not one of: {}", *variant,
                               fmt::join(CongestionAlgorithm::names(), ", ")));
  }
  for (const auto* period : {&alpha_period, &increase_period, &decrease_period, &cnp_interval}) {
    if (**period % 1us != Time{}) period->refuse("must be whole microseconds");
  }
  if (*g != 0 && limiter_data().gain == 0) g.refuse("is below the unit of 1/65536");
  if (algorithm() == LimiterData::kConnectx && *byte_counter != 0) {
    byte_counter.refuse("the connectx variant has none");
  }
  if (algorithm() != LimiterData::kEcore) return;
  if (decrease_period.has_value()) {
    decrease_period.refuse("belongs to the connectx variant; ecore cuts on each CNP");
  }
  if (cnp_interval_us() < hsi::kShortestCnpIntervalUs) {
    cnp_interval.refuse("ecore takes 50us to 500ms; the connectx variant may go lower");
  }
}

u8 DcqcnParams::algorithm() const {
  return CongestionAlgorithm::find(lower_case(trim(*variant)))->number();
}

bool DcqcnParams::is_built_in() const { return algorithm() <= LimiterData::kConnectx; }

u32 DcqcnParams::cnp_interval_us() const {
  return whole_microseconds(
      given_or(cnp_interval, algorithm() == LimiterData::kConnectx ? 0us : 50us));
}

LimiterData DcqcnParams::limiter_data() const {
  const bool is_ecore = algorithm() == LimiterData::kEcore;
  const bool is_connectx = algorithm() == LimiterData::kConnectx;
  const u64 unit = is_ecore ? hsi::kKbpsPerRateUnit : 1;
  const auto step = [&](BitRate rate) {
    return static_cast<u32>((rate.bits_per_second / 1000 + unit / 2) / unit * unit);
  };
  return {.react_to_cnps = true,
          .max_rate = step(100_gbps),
          .min_rate = static_cast<u32>(
              given_or(min_rate, is_connectx ? 1_gbps : 100_mbps).bits_per_second / 1000),
          .additive_step = step(given_or(rate_ai, is_connectx ? 20_mbps : 40_mbps)),
          .hyper_step = step(given_or(rate_hai, is_connectx ? 200_mbps : 400_mbps)),
          .byte_counter = given_or(byte_counter, is_connectx ? 0 : 10'000'000),
          .alpha_period_us = whole_microseconds(given_or(alpha_period, is_connectx ? 1us : 55us)),
          .increase_period_us =
              whole_microseconds(given_or(increase_period, is_connectx ? 300us : 55us)),
          .gain = static_cast<u16>(std::lround(*g * 0x10000)),
          .fast_steps = static_cast<u8>(given_or(fast_steps, is_connectx ? 1 : 5)),
          .algorithm = algorithm(),
          .decrease_period_us = is_ecore ? 0 : whole_microseconds(given_or(decrease_period, 4us))};
}

}  // namespace qedsim::transport
