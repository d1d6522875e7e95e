#pragma once

#include <bitset>

#include "hal/hsi/registers.h"
#include "model/nic/host_if/pcie_link.h"

namespace qedsim::nic {

/// The PCI function's configuration space and its MSI-X table. Offsets are those of the NIC's
/// target socket. Both are at the edge of the chip, and answer without the NIC's blocks.
class PciConfig {
 public:
  PciConfig(const PcieLink& link, bool is_iwarp);

  static bool contains(u64 offset);
  /// Returns the bytes from `offset` to the end of its word.
  [[nodiscard]] u32 read(u64 offset) const;
  /// Returns whether the write asks for a function level reset.
  bool write(u64 offset, ByteView bytes);
  /// Sets every field to its value at power-on.
  void reset();

  [[nodiscard]] bool decodes_bars() const {
    return is_set(hsi::pci::kCommand, hsi::pci::kMemorySpace);
  }
  [[nodiscard]] bool is_bus_master() const {
    return is_set(hsi::pci::kCommand, hsi::pci::kBusMaster);
  }

  /// Returns whether the vector's message may be sent. A masked vector becomes pending instead.
  bool admit(u16 vector);
  /// Returns a pending vector that is no longer masked, and forgets it.
  std::optional<u16> take_unmasked();

 private:
  static constexpr u32 kHeaderBytes = 256;

  struct Word {
    u32 value;
    u32 writable;
  };

  [[nodiscard]] bool is_set(const hsi::RegisterArray& field, u16 bit) const {
    return (read(field.at()) & bit) != 0;
  }
  [[nodiscard]] bool is_masked(u32 vector) const;

  const PcieLink& link_;
  bool is_iwarp_;
  std::array<Word, kHeaderBytes / 4> header_{};
  std::array<u32, 4 * hsi::pci::kVectors> table_{};
  std::bitset<hsi::pci::kVectors> pending_;
};

}  // namespace qedsim::nic
