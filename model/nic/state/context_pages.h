#pragma once

#include <optional>
#include <vector>

#include "hal/hsi/context.h"
#include "model/nic/host_if/transfer.h"

namespace qedsim::nic {

/// Where the host has put the contexts of one kind: a block's copy of its lines of the ILT.
class ContextPages {
 public:
  /// A write with this index removes every page.
  static constexpr u32 kAll = ~0U;

  explicit ContextPages(hsi::ContextTable table) : table_(table) {}

  void set(const RegisterWrite& write) {
    if (write.index == kAll) pages_.clear();
    if (write.index >= table_.pages()) return;
    if (write.index >= pages_.size()) pages_.resize(write.index + 1);
    pages_[write.index] = write.value;
  }

  /// Empty if the host has given no page for it.
  [[nodiscard]] std::optional<u64> address_of(u32 index) const {
    const u32 page = table_.page_of(index);
    if (index >= table_.contexts || page >= pages_.size() || pages_[page] == 0) return std::nullopt;
    return pages_[page] + table_.offset_of(index);
  }

 private:
  hsi::ContextTable table_;
  std::vector<u64> pages_;
};

}  // namespace qedsim::nic
