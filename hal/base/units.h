// Time, rates and sizes. All are integers, so that no result depends on rounding modes.
#pragma once

#include <chrono>
#include <limits>

#include "hal/base/types.h"

namespace qedsim {

using namespace std::chrono_literals;

/// An instant since the start of the run, or a duration.
using Time = std::chrono::duration<i64, std::pico>;
inline constexpr Time kForever = Time::max();

constexpr double to_nanoseconds(Time time) { return static_cast<double>(time.count()) / 1000; }

/// An edge of the NIC's core clock, counted from 0, or a number of such edges.
using Cycle = u64;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

struct BitRate {
  u64 bits_per_second = 0;

  static constexpr u64 kBitPicosecondsPerByte = 8'000'000'000'000;

  /// Returns how many whole bytes are transferred in `time`.
  [[nodiscard]] constexpr u64 bytes_in(Time time) const {
    return static_cast<u64>(u128{bits_per_second} * static_cast<u64>(time.count()) /
                            kBitPicosecondsPerByte);
  }

  /// Returns the time to transfer `bytes`, rounded up so that the rate is never exceeded.
  [[nodiscard]] constexpr Time time_for(u64 bytes) const {
    if (bytes <= ~u64{0} / kBitPicosecondsPerByte) {
      return Time{static_cast<i64>(divide_up(bytes * kBitPicosecondsPerByte, bits_per_second))};
    }
    return Time{static_cast<i64>(divide_up(u128{bytes} * kBitPicosecondsPerByte, bits_per_second))};
  }

  auto operator<=>(const BitRate&) const = default;
};

// The language fixes the parameter type of a literal operator.
using Literal = unsigned long long;
constexpr BitRate operator""_mbps(Literal n) { return {n * 1'000'000}; }
constexpr BitRate operator""_gbps(Literal n) { return {n * 1'000'000'000}; }
constexpr u64 operator""_KiB(Literal n) { return n << 10; }
constexpr u64 operator""_MiB(Literal n) { return n << 20; }
constexpr u64 operator""_GiB(Literal n) { return n << 30; }

/// The rates of a qed's port, and of the fastest port that a NIC can be given.
inline constexpr BitRate kQedPort = 100_gbps;
inline constexpr BitRate kFastestPort = 800_gbps;

}  // namespace qedsim
