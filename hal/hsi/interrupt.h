// CNQ entries, status blocks and their acknowledgement.
#pragma once

#include "hal/base/layout.h"
#include "hal/hsi/limits.h"

namespace qedsim::hsi {

/// Status block n fires MSI-X vector n. Block 0 belongs to the slow path. The driver assigns the
/// others, and qedsim's ecore gives block n + 1 to CNQ n.
inline constexpr u16 kSlowPathStatusBlock = 0;
inline constexpr u16 kFirstCnqStatusBlock = 1;
inline constexpr u16 kStatusBlocks = kFirstCnqStatusBlock + kMaxCnqs;

/// One 64-bit word: a CNQ entry (the CQ's handle) or a PBL entry (a bus address).
struct Word {
  u64 value;

  static constexpr auto kLayout = host_layout(field<64>("value", &Word::value));
};

inline constexpr u32 kCnqEntriesPerPage = kRingPageBytes / kSizeOf<Word>;

inline constexpr u32 kStatusIndexes = 12;
/// The index in which the drivers ask for a CNQ's producer.
inline constexpr u8 kCnqStatusIndex = 3;

struct StatusBlock {
  Bytes<2 * kStatusIndexes> indexes;  ///< Each queue that the block serves has 16 bits here.
  u16 number;
  u32 updates;  ///< Counts the writes of this block. The host acknowledges this count.

  [[nodiscard]] constexpr u16 index(u32 which) const {
    return static_cast<u16>(indexes[2 * which] | indexes[2 * which + 1] << 8);
  }
  constexpr void set_index(u32 which, u16 value) {
    indexes[2 * which] = static_cast<u8>(value);
    indexes[2 * which + 1] = static_cast<u8>(value >> 8);
  }

  using S = StatusBlock;
  static constexpr auto kLayout = host_layout(field<16 * kStatusIndexes>("indexes", &S::indexes),
                                              field<9>("number", &S::number), reserved<23>(),
                                              field<24>("updates", &S::updates), reserved<8>());
};

/// Names the zone of an Ethernet queue.
struct QueueZone {
  bool transmits;
  u16 number;

  auto operator<=>(const QueueZone&) const = default;
};

/// Tells the host of attentions, which are events outside the queues. It shares vector 0.
struct AttentionBlock {
  /// The management firmware has a message, such as a change of the link.
  static constexpr u32 kManagement = 0x100;

  u32 asserted;
  u32 acknowledged;
  u16 updates;

  using A = AttentionBlock;
  static constexpr auto kLayout =
      host_layout(field<32>("asserted", &A::asserted), field<32>("acknowledged", &A::acknowledged),
                  reserved<16>(), field<16>("updates", &A::updates), reserved<32>());
};

enum class VectorControl : u8 { kEnable, kDisable, kKeep };

struct InterruptAck {
  u32 updates_seen;
  bool record_seen;
  VectorControl control;
  bool is_for_attention;
  bool timer_mask;

  using A = InterruptAck;
  static constexpr auto kLayout = host_layout(
      field<24>("updates_seen", &A::updates_seen), field<1>("record_seen", &A::record_seen),
      field<2>("control", &A::control), field<1>("is_for_attention", &A::is_for_attention),
      field<1>("timer_mask", &A::timer_mask), reserved<3>());
};

}  // namespace qedsim::hsi
