#pragma once

#include <optional>

#include "hal/hsi/context.h"
#include "model/nic/host_if/transfer.h"
#include "model/nic/state/sparse_table.h"

namespace qedsim::nic {

/// Where the host has put the contexts of one kind: a block's copy of its lines of the ILT.
class ContextPages {
 public:
  /// A write with this index removes every page.
  static constexpr u32 kAll = ~0U;

  explicit ContextPages(hsi::ContextTable table) : table_(table), pages_(table.pages()) {}

  void set(const RegisterWrite& write) {
    if (write.index == kAll) pages_ = SparseTable<u64>(pages_.size());
    if (write.index < pages_.size()) pages_[write.index] = write.value;
  }

  /// Empty if the host has given no page for it.
  [[nodiscard]] std::optional<u64> address_of(u32 index) const {
    const u64 page = index < table_.contexts ? pages_[table_.page_of(index)] : 0;
    if (page == 0) return std::nullopt;
    return page + table_.offset_of(index);
  }

 private:
  hsi::ContextTable table_;
  SparseTable<u64> pages_;
};

}  // namespace qedsim::nic
