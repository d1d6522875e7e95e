// The two BARs. The vendor's register map is not reproduced: only ecore sees these offsets.
#pragma once

#include "hal/hsi/context.h"
#include "hal/hsi/interrupt.h"
#include "hal/hsi/ll2.h"

namespace qedsim::hsi {

/// The NIC's one target socket has the register BAR at 0 and the doorbell BAR here.
inline constexpr u64 kDoorbellBar = 0x0100'0000;
inline constexpr u64 kBarSpaceBytes = 0x0400'0000;

inline constexpr u16 kVendorId = 0x1077;
inline constexpr u16 kDeviceId = 0x1644;
inline constexpr u32 kIdentityValue = u32{kDeviceId} << 16 | kVendorId;
/// A function runs one protocol. An iWARP function reports a device ID of the 41000 series.
inline constexpr u16 kIwarpDeviceId = 0x8070;
inline constexpr u32 kIwarpIdentityValue = u32{kIwarpDeviceId} << 16 | kVendorId;

/// An array of registers of the same width, 8 bytes apart.
struct RegisterArray {
  static constexpr u32 kStride = 8;

  u32 base;
  u32 count;
  u32 width;

  [[nodiscard]] constexpr u32 at(u32 index = 0) const { return base + index * kStride; }

  /// Returns the index of the register that an access of `size` bytes at `offset` selects, or
  /// nothing if it selects none in this array.
  [[nodiscard]] constexpr std::optional<u32> index_of(u64 offset, u32 size) const {
    if (offset < base || offset >= at(count) || offset % kStride != 0 || size != width) return {};
    return static_cast<u32>(offset - base) / kStride;
  }
};

namespace reg {

// Read-only registers.
inline constexpr RegisterArray kIdentity{0x0000, 1, 4};
inline constexpr RegisterArray kPortMbps{0x0008, 1, 4};  ///< Reads 0 if no cable is plugged in.

// Write-only registers. Writing a ring's address also empties the ring.
inline constexpr RegisterArray kRamrodRing{0x0100, 1, 8};
inline constexpr RegisterArray kEventRing{0x0108, 1, 8};
inline constexpr RegisterArray kEventConsumer{0x0110, 1, 2};
inline constexpr RegisterArray kStatusBlockAddress{0x1000, kStatusBlocks, 8};
inline constexpr RegisterArray kInterruptAck{0x2000, kStatusBlocks, 4};
inline constexpr RegisterArray kCnqConsumer{0x3000, kMaxCnqs, 2};
/// How many buffers and transmit descriptors have been posted on each LL2 queue, modulo 2^16.
inline constexpr RegisterArray kLl2Buffers{0x3800, kLl2Queues, 2};
inline constexpr RegisterArray kLl2Descriptors{0x3900, kLl2Queues, 2};
/// The host pages that hold contexts; 0 for none.
inline constexpr RegisterArray kConnectionPages{0x4000, kConnectionContexts.pages(), 8};
inline constexpr RegisterArray kTidPages{0x8000, kTidContexts.pages(), 8};

}  // namespace reg
}  // namespace qedsim::hsi
