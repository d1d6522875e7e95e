#pragma once

#include "hal/base/types.h"

namespace qedsim::sim {

/// An endless row of bytes that one word determines: little-endian words, each of which is the last
/// plus an odd constant. No two of them are equal, so a byte that is out of place shows. A seeded
/// payload has such a pattern for each message.
struct BytePattern {
  /// Any this many bytes in a row belong to exactly one pattern at a given offset.
  static constexpr u64 kWordBytes = sizeof(u64);

  /// Returns a pattern that has the first `kWordBytes` of `bytes` at `offset`, or all if they are
  /// fewer.
  static BytePattern starting_with(u64 offset, ByteView bytes);

  /// Copies the pattern, from `offset` on, into `bytes`.
  void fill(u64 offset, ByteSpan bytes) const;
  /// Whether the pattern has all of `bytes` at `offset`.
  [[nodiscard]] bool matches(u64 offset, ByteView bytes) const;

  bool operator==(const BytePattern&) const = default;

  u64 first_word;
};

}  // namespace qedsim::sim
