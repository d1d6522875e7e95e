// CNQ entries, status blocks and their acknowledgement.
#pragma once

#include "hal/base/layout.h"
#include "hal/hsi/limits.h"

namespace qedsim::hsi {

/// Status block and MSI-X vector 0 belong to the slow path, and number n + 1 to CNQ n.
inline constexpr u16 kSlowPathStatusBlock = 0;
inline constexpr u16 kFirstCnqStatusBlock = 1;
inline constexpr u16 kStatusBlocks = kFirstCnqStatusBlock + kMaxCnqs;

/// One 64-bit word: a CNQ entry (the CQ's handle) or a PBL entry (a bus address).
struct Word {
  u64 value;

  static constexpr auto kLayout = host_layout(field<64>("value", &Word::value));
};

inline constexpr u32 kCnqEntriesPerPage = kRingPageBytes / kSizeOf<Word>;

/// Of a status block's twelve 16-bit indexes, RDMA uses this one.
inline constexpr u8 kCnqStatusIndex = 3;

struct StatusBlock {
  u16 producer;
  u16 number;
  u32 updates;  ///< Counts the writes of this block. The host acknowledges this count.

  using S = StatusBlock;
  static constexpr auto kLayout =
      host_layout(reserved<3 * 16>(), field<16>("producer", &S::producer), reserved<8 * 16>(),
                  field<9>("number", &S::number), reserved<23>(), field<24>("updates", &S::updates),
                  reserved<8>());
};

enum class VectorControl : u8 { kEnable, kDisable, kKeep };

struct InterruptAck {
  u32 updates_seen;
  bool record_seen;
  VectorControl control;
  bool segment;
  bool timer_mask;

  using A = InterruptAck;
  static constexpr auto kLayout = host_layout(
      field<24>("updates_seen", &A::updates_seen), field<1>("record_seen", &A::record_seen),
      field<2>("control", &A::control), field<1>("segment", &A::segment),
      field<1>("timer_mask", &A::timer_mask), reserved<3>());
};

}  // namespace qedsim::hsi
