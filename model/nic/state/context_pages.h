#pragma once

#include <optional>
#include <vector>

#include "hal/hsi/context.h"
#include "model/nic/host_if/transfer.h"

namespace qedsim::nic {

/// Where the host has put the contexts of one kind.
class ContextPages {
 public:
  explicit ContextPages(hsi::ContextTable table) : table_(table), pages_(table.pages()) {}

  void set(const RegisterWrite& write) { pages_[write.index] = write.value; }

  /// Empty if the host has given no page for it.
  [[nodiscard]] std::optional<u64> address_of(u32 index) const {
    if (index >= table_.contexts || pages_[table_.page_of(index)] == 0) return std::nullopt;
    return pages_[table_.page_of(index)] + table_.offset_of(index);
  }

 private:
  hsi::ContextTable table_;
  std::vector<u64> pages_;
};

}  // namespace qedsim::nic
