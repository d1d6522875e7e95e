#include "model/nic/host_if/pci_config.h"

namespace qedsim::nic {

namespace pci = hsi::pci;

PciConfig::PciConfig(const PcieLink& link, bool is_iwarp) : link_(link), is_iwarp_(is_iwarp) {
  reset();
}

void PciConfig::reset() {
  constexpr u32 kPower = 0x40;
  constexpr u32 kExpress = pci::kExpressCapability;
  constexpr u32 kMsix = pci::kMsixCapability;
  constexpr u32 kMsixBarNumber = 4;
  const auto define = [&](u32 offset, u32 value, u32 writable = 0) {
    header_[offset / 4] = {value, writable};
  };
  // Software finds a BAR's size from the address bits that it cannot set.
  const auto define_bar = [&](u32 number, u64 bytes) {
    constexpr u32 kMemory64 = 0x4;
    define(0x10 + 4 * number, kMemory64, ~static_cast<u32>(bytes - 1));
    define(0x14 + 4 * number, 0, ~0U);
  };
  const auto size_code = [](u32 bytes) { return static_cast<u32>(std::countr_zero(bytes / 128)); };
  const u32 speed_and_width = *link_.gen | *link_.lanes << 4;

  define(0x00, is_iwarp_ ? hsi::kIwarpIdentityValue : hsi::kIdentityValue);
  define(0x04, 0x0010'0000, 0x0546);  // The status says that there are capabilities.
  define(0x08, 0x0200'0001);          // An Ethernet controller, revision 1.
  define_bar(0, hsi::kRegisterBarBytes);
  define_bar(2, hsi::kDoorbellBarBytes);
  define_bar(kMsixBarNumber, hsi::kMsixBarBytes);
  define(0x2c, hsi::kVendorId);
  define(0x34, kPower);

  define(kPower, 0x0003'0001 | kExpress << 8);
  define(kPower + 4, 0x8, 0x3);                // A change of power state resets nothing.
  define(kExpress, 0x0002'0010 | kMsix << 8);  // An endpoint, version 2.
  define(kExpress + 4, 1U << 28 | size_code(*link_.max_payload));  // It can do an FLR.
  // The scenario sets the sizes of TLPs, so software can only read them.
  define(kExpress + 8,
         size_code(*link_.max_payload) << 5 | size_code(*link_.max_read_request) << 12, 0x0f1f);
  define(kExpress + 0x0c, speed_and_width);
  define(kExpress + 0x10, speed_and_width << 16);
  define(kExpress + 0x2c, static_cast<u32>(low_bits(*link_.gen)) << 1);
  define(kMsix, 0x11 | (pci::kVectors - 1) << 16, u32{pci::kMsixEnable | pci::kMsixMaskAll} << 16);
  define(kMsix + 4, kMsixBarNumber);
  define(kMsix + 8, static_cast<u32>(pci::kPendingBits.base - hsi::kMsixBar) | kMsixBarNumber);

  table_ = {};
  for (u32 vector = 0; vector < pci::kVectors; ++vector) table_[4 * vector + 3] = 1;
  pending_.reset();
}

bool PciConfig::contains(u64 offset) {
  return offset - hsi::kConfigSpace < hsi::kConfigSpaceBytes ||
         offset - hsi::kMsixBar < hsi::kMsixBarBytes;
}

u32 PciConfig::read(u64 offset) const {
  u32 word = 0;
  if (const u64 index = (offset - hsi::kConfigSpace) / 4; index < header_.size()) {
    word = header_[index].value;
  } else if (const u64 entry = (offset - hsi::kMsixBar) / 4; entry < table_.size()) {
    word = table_[entry];
  } else if (const auto row = pci::kPendingBits.index_of(offset, 4)) {
    for (u32 vector = 32 * *row; vector < std::min(32 * *row + 32, pci::kVectors); ++vector)
      word |= (pending_[vector] ? 1U : 0U) << vector % 32;
  }
  return word >> offset % 4 * 8;
}

bool PciConfig::write(u64 offset, ByteView bytes) {
  bool asks_for_reset = false;
  for (const u8 byte : bytes) {
    const u64 shift = offset % 4 * 8;
    const auto merge = [&](u32& word, u32 writable) {
      const u32 mask = writable & 0xffU << shift;
      word = (word & ~mask) | (u32{byte} << shift & mask);
    };
    if (const u64 index = (offset - hsi::kConfigSpace) / 4; index < header_.size())
      merge(header_[index].value, header_[index].writable);
    if (const u64 entry = (offset - hsi::kMsixBar) / 4; entry < table_.size())
      merge(table_[entry], entry % 4 == 3 ? 1 : ~0U);
    if (offset == pci::kDeviceControl.at() + 1)
      asks_for_reset = (byte << 8 & pci::kInitiateFlr) != 0;
    ++offset;
  }
  return asks_for_reset;
}

bool PciConfig::is_masked(u32 vector) const {
  return is_set(pci::kMsixControl, pci::kMsixMaskAll) || read(pci::kVectorMasked.at(vector)) != 0;
}

bool PciConfig::admit(u16 vector) {
  if (vector >= pci::kVectors) return false;
  pending_[vector] = !is_set(pci::kMsixControl, pci::kMsixEnable) || is_masked(vector);
  return !pending_[vector];
}

std::optional<u16> PciConfig::take_unmasked() {
  if (pending_.none() || !is_set(pci::kMsixControl, pci::kMsixEnable)) return std::nullopt;
  for (u16 vector = 0; vector < pci::kVectors; ++vector) {
    if (!pending_[vector] || is_masked(vector)) continue;
    pending_[vector] = false;
    return vector;
  }
  return std::nullopt;
}

}  // namespace qedsim::nic
