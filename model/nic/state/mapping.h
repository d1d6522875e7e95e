#pragma once

#include "hal/hsi/limits.h"
#include "hal/platform/identities.h"

namespace qedsim::nic {

using platform::Generation;
using platform::QpInstance;

/// How the addresses of a region or a ring become bus addresses. All zeros is no translation.
struct Mapping {
  u64 pbl_address;
  /// The region's virtual address, or for a zero-based one its first-byte offset.
  u64 origin;
  Generation generation;  ///< The translation cache is tagged with it.
  u32 last_page;
  u8 levels;
  u8 page_shift;
  u8 table_shift;
  bool zero_based;

  /// A ring is addressed from 0, through a PBL of one level.
  static constexpr Mapping of_ring(u64 pbl_address, u32 pages, Generation generation) {
    return {.pbl_address = pbl_address,
            .generation = generation,
            .last_page = pages - 1,
            .levels = 1,
            .page_shift = hsi::kRingPageShift,
            .zero_based = true};
  }

  [[nodiscard]] constexpr u64 ring_bytes() const { return (u64{last_page} + 1) << page_shift; }

  /// How far `address` lies from the start of the first page.
  [[nodiscard]] constexpr u64 position_of(u64 address) const {
    return zero_based ? address + origin : address - (origin & ~low_bits(page_shift));
  }
};

/// A checked range of one region.
struct Segment {
  Mapping mapping;
  u64 address;
  u32 length;
  u32 dif_tid;  ///< The region's TID if it has DIF, else 0.
};

/// Where the payload of one packet lies in host memory.
struct Segments {
  u32 count = 0;
  std::array<Segment, hsi::kMaxSges> entries;  ///< Those beyond `count` are not initialised.

  [[nodiscard]] std::span<const Segment> view() const { return {entries.data(), count}; }
};

}  // namespace qedsim::nic
