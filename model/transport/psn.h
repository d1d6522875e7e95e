#pragma once

#include "hal/base/types.h"

namespace qedsim::transport {

/// A packet sequence number. All arithmetic is modulo 2^24 (IBTA vol. 1, 9.7.1).
struct Psn {
  static constexpr u32 kMask = 0xffffff;
  /// At most this many PSNs are outstanding, so that a duplicate can be distinguished from a gap.
  static constexpr u32 kWindow = 1U << 23;

  u32 value;

  constexpr Psn operator+(u32 count) const { return {(value + count) & kMask}; }
  constexpr Psn operator-(u32 count) const { return {(value - count) & kMask}; }
  /// Returns the forward distance from `earlier` to this PSN.
  constexpr u32 operator-(Psn earlier) const { return (value - earlier.value) & kMask; }

  [[nodiscard]] constexpr bool precedes(Psn other) const { return *this - other >= kWindow; }
  bool operator==(const Psn&) const = default;
};

/// Returns how many PSNs a message occupies. An empty message occupies one.
constexpr u32 packets_for(u32 bytes, u32 mtu) { return bytes == 0 ? 1 : divide_up(bytes, mtu); }

}  // namespace qedsim::transport
