// The PCI function's address spaces, and the vendor's registers. BAR 0 holds the few registers of
// the fast path. All others are internal, and the host reaches them through a PTT window or DMAE.
#pragma once

#include "hal/hsi/context.h"
#include "hal/hsi/interrupt.h"
#include "hal/hsi/ll2.h"

namespace qedsim::hsi {

// The NIC's one target socket has BAR 0 at offset 0, and the other spaces at these offsets.
inline constexpr u64 kRegisterBarBytes = 0x10'0000;
inline constexpr u64 kMsixBar = 0x10'0000;
inline constexpr u64 kMsixBarBytes = 0x1'0000;
inline constexpr u64 kConfigSpace = 0x20'0000;
inline constexpr u64 kConfigSpaceBytes = 0x1000;
inline constexpr u64 kDoorbellBar = 0x0100'0000;
inline constexpr u64 kDoorbellBarBytes = 0x0200'0000;
inline constexpr u64 kBarSpaceBytes = kDoorbellBar + kDoorbellBarBytes;

inline constexpr u16 kVendorId = 0x1077;
inline constexpr u16 kDeviceId = 0x1644;
inline constexpr u32 kIdentityValue = u32{kDeviceId} << 16 | kVendorId;
/// A function runs one protocol. An iWARP function reports a device ID of the 41000 series.
inline constexpr u16 kIwarpDeviceId = 0x8070;
inline constexpr u32 kIwarpIdentityValue = u32{kIwarpDeviceId} << 16 | kVendorId;

/// An array of registers of the same width.
struct RegisterArray {
  u32 base;
  u32 count;
  u32 width;
  u32 stride = width;

  [[nodiscard]] constexpr u32 at(u32 index = 0) const { return base + index * stride; }

  /// Returns the index of the register that an access of `size` bytes at `offset` selects, or
  /// nothing if it selects none in this array.
  [[nodiscard]] constexpr std::optional<u32> index_of(u64 offset, u32 size) const {
    if (offset < base || offset >= at(count) || (offset - base) % stride != 0 || size != width)
      return {};
    return static_cast<u32>(offset - base) / stride;
  }
};

/// Configuration space and the MSI-X table.
namespace pci {

inline constexpr u32 kVectors = kStatusBlocks;
inline constexpr u32 kExpressCapability = 0x50;
inline constexpr u32 kMsixCapability = 0xb0;

inline constexpr RegisterArray kIdentity{kConfigSpace, 1, 4};
inline constexpr RegisterArray kCommand{kConfigSpace + 4, 1, 2};
inline constexpr u16 kMemorySpace = 0x2;
inline constexpr u16 kBusMaster = 0x4;
inline constexpr RegisterArray kDeviceControl{kConfigSpace + kExpressCapability + 8, 1, 2};
inline constexpr u16 kInitiateFlr = 0x8000;
inline constexpr RegisterArray kMsixControl{kConfigSpace + kMsixCapability + 2, 1, 2};
inline constexpr u16 kMsixEnable = 0x8000;
inline constexpr u16 kMsixMaskAll = 0x4000;

inline constexpr RegisterArray kMessageData{kMsixBar + 8, kVectors, 4, 16};
inline constexpr RegisterArray kVectorMasked{kMsixBar + 12, kVectors, 4, 16};
inline constexpr RegisterArray kPendingBits{kMsixBar + 0x1000, divide_up(kVectors, 32), 4};

}  // namespace pci

/// BAR 0.
namespace reg {

inline constexpr u32 kWindows = 12;
inline constexpr u32 kWindowBytes = 0x1000;
/// The PTT (PF translation table): the internal address, in words, at which each window starts.
inline constexpr RegisterArray kWindowBase{0, kWindows, 4, 8};
inline constexpr RegisterArray kWindow{0x1000, kWindows, 4, kWindowBytes};

inline constexpr RegisterArray kInterruptAck{0xf000, kStatusBlocks, 4, 8};
/// The bits that the host writes are ORed into, or ANDed with, the acknowledged attentions.
inline constexpr RegisterArray kAttentionAckSet{0xff88, 1, 4};
inline constexpr RegisterArray kAttentionAckClear{0xff90, 1, 4};
/// The producers of a receive queue's buffers and of its CQEs, 16 bits each.
inline constexpr RegisterArray kLl2Producers{0x1'0020, 32, 4};
inline constexpr RegisterArray kEthernetProducers{0x1'11f8, 256, 4};
/// Frees slots of the event ring: how many events the host has consumed in all, modulo 2^16.
inline constexpr RegisterArray kEventConsumer{0x1'4000, 1, 2};
/// Indexed by the queue zone that FUNC_INIT gave the CNQ.
inline constexpr RegisterArray kCnqConsumer{0x1'4084, 256, 2, 8};

}  // namespace reg

/// The internal registers, which the vendor calls GRC. Those not listed here are plain storage. A
/// pair of words that holds 64 bits takes effect when its upper word is written.
namespace grc {

inline constexpr u32 kBytes = 1U << 25;

inline constexpr u32 kSharedMemoryAddress = 0x8c20;
inline constexpr u32 kNvmAddress = 0x8c80;
inline constexpr u32 kHiddenFunctions = 0x96f0;
inline constexpr u32 kChipRevision = 0x9770;
/// The base-2 logarithm of the doorbell BAR's size, less 15.
inline constexpr u32 kDoorbellBarSize = 0x2a'ae64;
inline constexpr u32 kQueueManagerReady = 0x2f'1e10;

inline constexpr RegisterArray kDmaeGo{0xc048, 32, 4};
inline constexpr RegisterArray kDmaeCommand{0xc800, 32, 56};

/// Where DPI 0 starts in the doorbell BAR, in units of 4 KiB.
inline constexpr u32 kFirstDpi = 0x10'0400;

// The IGU (interrupt generation unit) and the CAU (coalescing unit).
inline constexpr RegisterArray kAttentionAddress{0x18'0820, 1, 8};
inline constexpr u32 kIguCommandData = 0x18'0840;
inline constexpr u32 kIguCommand = 0x18'0848;
inline constexpr RegisterArray kIguCleanupStatus{0x18'0980, divide_up<u32>(kStatusBlocks, 32), 4};
inline constexpr RegisterArray kIguMapping{0x18'4000, kStatusBlocks, 4};
inline constexpr RegisterArray kStatusBlockTimers{0x1c'6000, kStatusBlocks, 8};
inline constexpr RegisterArray kStatusBlockAddress{0x1c'8000, kStatusBlocks, 8};
inline constexpr RegisterArray kIndexTimers{0x1d'0000, kStatusBlocks* kStatusIndexes, 4};
/// Each Ethernet queue has a zone, whose coalescing time takes the place of its index's in the CAU.
inline constexpr RegisterArray kReceiveZoneTimers{0x1d8'0080, 256, 4, 8};
inline constexpr RegisterArray kTransmitZoneTimers{0x1e0'01f8, 256, 4, 8};

// The ILT (internal lookup table) lists the host pages that hold contexts.
inline constexpr u32 kFirstConnectionLine = 0x24'0048;
inline constexpr u32 kFirstTidLine = 0x24'0050;
inline constexpr RegisterArray kIlt{0x26'0000, 11'000, 8};

}  // namespace grc

/// Follows the host's writes to the PTT, and translates its accesses to the windows.
class PttWindows {
 public:
  void set(u32 window, u32 words) { bases_[window] = words * 4 % grc::kBytes; }

  /// Returns the internal address that an offset in BAR 0 stands for, if it is a word of a window.
  [[nodiscard]] std::optional<u32> translate(u64 offset) const {
    const u64 window = (offset - reg::kWindow.base) / reg::kWindowBytes;
    if (window >= reg::kWindows || offset % 4 != 0) return std::nullopt;
    return static_cast<u32>(bases_[window] + offset % reg::kWindowBytes) % grc::kBytes;
  }

 private:
  std::array<u32, reg::kWindows> bases_{};
};

/// A copy that the DMAE (DMA engine) makes. Internal addresses and the length count words.
struct DmaeCommand {
  enum class Target : u8 { kNone, kHost, kInternal };

  bool source_is_internal;
  Target target;
  bool writes_completion;
  u64 source_address;
  u64 target_address;
  u16 words;
  u64 completion_address;
  u32 completion_value;

  using C = DmaeCommand;
  static constexpr auto kLayout = host_layout(
      field<1>("source_is_internal", &C::source_is_internal), field<2>("target", &C::target),
      reserved<5>(), field<1>("writes_completion", &C::writes_completion), reserved<23>(),
      field<64>("source_address", &C::source_address),
      field<64>("target_address", &C::target_address), field<16>("words", &C::words),
      reserved<16>(), field<64>("completion_address", &C::completion_address),
      field<32>("completion_value", &C::completion_value), reserved<160>());
};

static_assert(kSizeOf<DmaeCommand> == grc::kDmaeCommand.width);

}  // namespace qedsim::hsi
