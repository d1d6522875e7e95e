// Page buffer lists (PBLs), which give the device the bus addresses of a ring's or region's pages.
#pragma once

#include "hal/platform/host.h"

namespace qedsim::verbs {

/// A PBL for a range of pages, laid out as the vendor's driver does it.
class PageList {
 public:
  /// A region with more pages than this has a two-level PBL.
  static constexpr u64 kMaxOneLevelPages = 8192;

  PageList(platform::Memory& memory, const platform::DmaMemory& data, u64 first_page, u64 pages,
           bool two_level, std::string_view purpose);

  [[nodiscard]] u64 address() const { return tables_.front()->bus_address(0); }
  [[nodiscard]] ByteView root() const { return tables_.front()->bytes(); }
  [[nodiscard]] u8 table_shift() const { return table_shift_; }

 private:
  u8 table_shift_ = hsi::kMinPageShift;
  std::vector<std::unique_ptr<platform::DmaMemory>> tables_;  ///< The root comes first.
};

/// Queue memory of a user process that posts and polls by itself. The driver builds the PBL for
/// these pages, and never reads or writes them.
struct UserMemory {
  std::shared_ptr<platform::DmaMemory> pages;
  u64 size = 0;
};

/// A queue's memory: whole 4 KiB pages, and a one-level PBL.
class PagedRing {
 public:
  PagedRing(platform::Memory& memory, u64 least_bytes, std::string_view purpose);
  PagedRing(platform::Memory& memory, UserMemory ring);

  [[nodiscard]] u16 pages() const { return static_cast<u16>(size_ / hsi::kRingPageBytes); }
  [[nodiscard]] u64 pbl_address() const { return list_.address(); }
  [[nodiscard]] ByteView pbl() const { return list_.root().first(pages() * hsi::kPblEntryBytes); }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] bool is_user_memory() const { return bytes_.empty(); }
  platform::WaitQueue& written() { return memory_->written(); }

  /// Returns the bytes from `position` to the ring's end. `position` is a byte count that does not
  /// wrap.
  [[nodiscard]] ByteView at(u64 position) const { return bytes_.subspan(position % size()); }
  /// Copies `bytes` to `position`, and wraps at the ring's end.
  void write(u64 position, ByteView bytes);

 private:
  std::shared_ptr<platform::DmaMemory> memory_;
  ByteSpan bytes_;
  u64 size_;
  PageList list_;
};

}  // namespace qedsim::verbs
