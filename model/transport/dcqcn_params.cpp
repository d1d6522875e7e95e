#include "model/transport/dcqcn_params.h"

#include <fmt/format.h>

#include <cmath>

#include "model/transport/congestion.h"

namespace qedsim::transport {
namespace {

using hsi::LimiterData;

/// The defaults in which the variants differ. Rates are in thousandths of the link's.
struct Defaults {
  u64 rate_ai;
  u64 rate_hai;
  u64 min_rate;
  Time byte_counter;  ///< The time that the link takes for those bytes.
  Time increase_period;
  Time cnp_interval;
};

/// Each CNP lowers the target to the current rate. An increase must therefore fit between two CNPs,
/// or a queue that drains for a few intervals leaves every target far too low.
constexpr Defaults kEcoreDefaults{.rate_ai = 20,
                                  .rate_hai = 50,
                                  .min_rate = 1,
                                  .byte_counter = 2ms,
                                  .increase_period = 45us,
                                  .cnp_interval = 50us};

/// The floors of 70 senders fit into the link. They are no lower because a sender whose packets are
/// further apart than `increase_period` hears of no congestion, and leaps towards its old target.
constexpr Defaults kConnectxDefaults{.rate_ai = 1,
                                     .rate_hai = 10,
                                     .min_rate = 14,
                                     .byte_counter = 0ms,
                                     .increase_period = 55us,
                                     .cnp_interval = 0us};

const Defaults& defaults_of(u8 algorithm) {
  return algorithm == LimiterData::kConnectx ? kConnectxDefaults : kEcoreDefaults;
}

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
  return whole_microseconds(given_or(cnp_interval, defaults_of(algorithm()).cnp_interval));
}

LimiterData DcqcnParams::limiter_data(BitRate link) const {
  const Defaults& usual = defaults_of(algorithm());
  const bool is_ecore = algorithm() == LimiterData::kEcore;
  const auto kbps = [&](const Param<Rate>& rate, u64 per_mille) {
    return given_or(rate, {link.bits_per_second / 1000 * per_mille}).bits_per_second / 1000;
  };
  const u64 unit = is_ecore ? hsi::kKbpsPerRateUnit : 1;
  const auto step = [&](u64 rate) {
    return static_cast<u32>(std::max(unit, (rate + unit / 2) / unit * unit));
  };
  return {
      .react_to_cnps = true,
      .max_rate = step(link.bits_per_second / 1000),
      .min_rate = static_cast<u32>(kbps(min_rate, usual.min_rate)),
      .additive_step = step(kbps(rate_ai, usual.rate_ai)),
      .hyper_step = step(kbps(rate_hai, usual.rate_hai)),
      .byte_counter = given_or(byte_counter, static_cast<u32>(link.bytes_in(usual.byte_counter))),
      .alpha_period_us = whole_microseconds(given_or(alpha_period, 55us)),
      .increase_period_us = whole_microseconds(given_or(increase_period, usual.increase_period)),
      .gain = static_cast<u16>(std::lround(*g * 0x10000)),
      .fast_steps = static_cast<u8>(given_or(fast_steps, 1)),
      .algorithm = algorithm(),
      .decrease_period_us = is_ecore ? 0 : whole_microseconds(given_or(decrease_period, 4us))};
}

}  // namespace qedsim::transport
