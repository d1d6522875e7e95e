// The host's end of the rings of LL2 queues and Ethernet queues.
#pragma once

#include "hal/hsi/frame_rings.h"
#include "hal/platform/host.h"

namespace qedsim::ecore {

/// A ring of scattered pages behind a PBL.
class ListedRing {
 public:
  /// `purpose` names the memory in diagnostics, and must be a literal.
  ListedRing(platform::Memory& memory, u32 elements, u32 element_bytes, std::string_view purpose);

  [[nodiscard]] u64 pbl_address() const { return pbl_->bus_address(0); }
  [[nodiscard]] u16 pages() const { return pages_; }
  /// The slot of element number `count`, counted from the ring's start without wrapping.
  [[nodiscard]] ByteSpan slot(u64 count) const {
    return ring_->bytes().subspan(count * element_bytes_ % ring_->bytes().size(), element_bytes_);
  }

 private:
  u32 element_bytes_;
  u16 pages_;
  std::unique_ptr<platform::DmaMemory> ring_;
  std::unique_ptr<platform::DmaMemory> pbl_;
};

/// A ring of scattered pages, each of which ends with a link to the next.
class LinkedRing {
 public:
  LinkedRing(platform::Memory& memory, u32 elements, u32 element_bytes, std::string_view purpose);

  [[nodiscard]] u64 first_page_address() const { return ring_->bus_address(0); }
  /// Advances the producer, and returns the slot to fill.
  ByteSpan produce();
  [[nodiscard]] u16 producer() const { return static_cast<u16>(produced_bytes_ / element_bytes_); }

 private:
  static constexpr u32 kUsableBytes = hsi::kRingPageBytes - kSizeOf<hsi::PageLink>;

  u32 element_bytes_;
  std::unique_ptr<platform::DmaMemory> ring_;
  u64 produced_bytes_ = 0;
};

}  // namespace qedsim::ecore
