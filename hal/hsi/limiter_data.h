#pragma once

#include "hal/base/layout.h"

namespace qedsim::hsi {

/// The data of the extension UPDATE_LIMITERS.
///
/// The reaction point's settings, which apply to all rate limiters. Rates are in kb/s.
struct LimiterData {
  /// Values of `algorithm`. Higher ones are algorithms that have been added to the model.
  static constexpr u8 kEcore = 0;
  static constexpr u8 kConnectx = 1;

  bool react_to_cnps;
  u32 max_rate;
  u32 min_rate;
  u32 additive_step;
  u32 hyper_step;
  u32 byte_counter;  ///< The bytes sent between rate increases; 0 disables the byte counter.
  u32 alpha_period_us;
  u32 increase_period_us;
  u16 gain;  ///< g, in units of 2^-16.
  u8 fast_steps;
  u8 algorithm;
  u32 decrease_period_us;  ///< The `kEcore` algorithm ignores this.

  [[nodiscard]] constexpr bool is_sound() const {
    return max_rate != 0 && (!react_to_cnps || (alpha_period_us != 0 && increase_period_us != 0));
  }

  using D = LimiterData;
  static constexpr auto kLayout = host_layout(
      field<8>("react_to_cnps", &D::react_to_cnps), field<32>("max_rate", &D::max_rate),
      field<32>("min_rate", &D::min_rate), field<32>("additive_step", &D::additive_step),
      field<32>("hyper_step", &D::hyper_step), field<32>("byte_counter", &D::byte_counter),
      field<32>("alpha_period_us", &D::alpha_period_us),
      field<32>("increase_period_us", &D::increase_period_us), field<16>("gain", &D::gain),
      field<8>("fast_steps", &D::fast_steps), field<8>("algorithm", &D::algorithm),
      field<32>("decrease_period_us", &D::decrease_period_us));

  static void fields(auto& data, auto&& field) {
    field("react_to_cnps", 1, data.react_to_cnps);
    field("algorithm", 8, data.algorithm);
    field("max_rate", 32, data.max_rate);
    field("min_rate", 32, data.min_rate);
    field("additive_step", 32, data.additive_step);
    field("hyper_step", 32, data.hyper_step);
    field("byte_counter", 32, data.byte_counter);
    field("alpha_period_us", 32, data.alpha_period_us);
    field("increase_period_us", 32, data.increase_period_us);
    field("decrease_period_us", 32, data.decrease_period_us);
    field("gain", 16, data.gain);
    field("fast_steps", 8, data.fast_steps);
  }
};

/// The settings after a reset. The NIC lowers the ceiling to the rate of its port.
inline constexpr LimiterData kUnpaced{.max_rate = 0xffff'ffff};

}  // namespace qedsim::hsi
