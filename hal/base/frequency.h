#pragma once

#include <bit>
#include <numeric>
#include <string>
#include <string_view>

#include "hal/base/units.h"

namespace qedsim {

/// A clock whose edge number 0 is at time 0. Each edge's time is rounded down to a picosecond on
/// its own, so the error does not accumulate.
struct Frequency {
  static constexpr u64 kPicosecondsPerSecond = 1'000'000'000'000;

  u64 hertz = 0;

  [[nodiscard]] constexpr Time time_of(u64 edge) const {
    return Time{static_cast<i64>(u128{edge} * kPicosecondsPerSecond / hertz)};
  }
  /// The first edge at or after `time`.
  [[nodiscard]] constexpr u64 edge_from(Time time) const {
    return static_cast<u64>(
        divide_up(u128{hertz} * static_cast<u64>(time.count()), kPicosecondsPerSecond));
  }

  auto operator<=>(const Frequency&) const = default;
};

constexpr Frequency operator""_mhz(Literal n) { return {n * 1'000'000}; }

/// A NIC's core clock, and the width of the data path that it drives. The default is a qed's.
///
/// Its edges are those of `Frequency`. Every packet converts between cycles and time many times, so
/// each conversion is one multiplication by a fixed-point ratio. That is exact while the ratio's
/// accumulated error is below the smallest fraction that the true product can have, which at the
/// usual frequencies is for many minutes. Later times are divided out.
class CoreClock {
 public:
  static constexpr Frequency kSlowest = 50_mhz;
  static constexpr Frequency kFastest = 3000_mhz;

  constexpr CoreClock() : CoreClock(375_mhz, 64) {}
  /// `bytes_per_beat` is a power of two.
  constexpr CoreClock(Frequency frequency, u32 bytes_per_beat)
      : frequency_(frequency),
        period_(static_cast<u64>(divide_up(u128{kSecond} << (64 - kWholeBits), frequency.hertz))),
        cycles_per_picosecond_(static_cast<u64>(((u128{frequency.hertz} << 64) - 1) / kSecond)),
        exact_cycles_(low_bits(64 - kWholeBits) / (frequency.hertz / common_factor())),
        exact_picoseconds_(low_bits(64) / (kSecond / common_factor())),
        beat_shift_(std::countr_zero(bytes_per_beat)) {}

  [[nodiscard]] constexpr Frequency frequency() const { return frequency_; }
  [[nodiscard]] constexpr u32 bytes_per_beat() const { return 1U << beat_shift_; }

  /// Returns the time of a clock edge, rounded down to a picosecond.
  [[nodiscard]] constexpr Time time_of(Cycle cycle) const {
    if (cycle >= exact_cycles_) [[unlikely]]
      return divided_time_of(cycle);
    return Time{static_cast<i64>(high_product(cycle << kWholeBits, period_))};
  }

  /// The first edge at or after `time`.
  [[nodiscard]] constexpr Cycle cycle_at(Time time) const {
    const auto picoseconds = static_cast<u64>(time.count());
    if (picoseconds - 1 >= exact_picoseconds_) [[unlikely]]  // Also at time 0.
      return divided_cycle_at(time);
    return high_product(picoseconds, cycles_per_picosecond_) + 1;
  }

  /// The last edge at or before `time`.
  [[nodiscard]] constexpr Cycle cycle_containing(Time time) const {
    return cycle_at(time + Time{1}) - 1;
  }

  /// Cycles for which `bytes` occupy the data path.
  [[nodiscard]] constexpr Cycle beats(std::size_t bytes) const {
    return (bytes + bytes_per_beat() - 1) >> beat_shift_;
  }

 private:
  static constexpr u64 kSecond = Frequency::kPicosecondsPerSecond;
  /// The bits of `period_` before its binary point: enough for the picoseconds of `kSlowest`.
  static constexpr unsigned kWholeBits = 15;

  static constexpr u64 high_product(u64 a, u64 b) { return static_cast<u64>(u128{a} * b >> 64); }
  [[nodiscard]] constexpr u64 common_factor() const { return std::gcd(frequency_.hertz, kSecond); }
  [[nodiscard, gnu::cold, gnu::noinline]] constexpr Time divided_time_of(Cycle cycle) const {
    return frequency_.time_of(cycle);
  }
  [[nodiscard, gnu::cold, gnu::noinline]] constexpr Cycle divided_cycle_at(Time time) const {
    return frequency_.edge_from(time);
  }

  Frequency frequency_;
  u64 period_;                 ///< In picoseconds, rounded up.
  u64 cycles_per_picosecond_;  ///< In units of 2^-64, and just below the true ratio.
  Cycle exact_cycles_;
  u64 exact_picoseconds_;
  int beat_shift_;
};

/// Accepts forms such as `322.265625MHz`. Throws an InputError that names the cause.
Frequency parse_frequency(std::string_view text);
std::string format_frequency(Frequency frequency);

}  // namespace qedsim
