#pragma once

#include <optional>
#include <set>
#include <vector>

#include "hal/base/types.h"

namespace qedsim::ecore {

/// Allocates ids below a limit, lowest first.
class IdPool {
 public:
  explicit IdPool(u32 limit) : limit_(limit) {}

  std::optional<u32> acquire() {
    if (!freed_.empty()) return freed_.extract(freed_.begin()).value();
    return never_used_ < limit_ ? std::optional(never_used_++) : std::nullopt;
  }

  /// Does nothing if `id` is not in use.
  void release(u32 id) {
    if (id < never_used_) freed_.insert(id);
  }

  [[nodiscard]] bool in_use(u32 id) const { return id < never_used_ && !freed_.contains(id); }
  [[nodiscard]] std::vector<u32> all_in_use() const {
    std::vector<u32> ids;
    for (u32 id = 0; id < never_used_; ++id) {
      if (in_use(id)) ids.push_back(id);
    }
    return ids;
  }
  [[nodiscard]] u32 used() const { return never_used_ - static_cast<u32>(freed_.size()); }
  [[nodiscard]] u32 limit() const { return limit_; }

 private:
  u32 limit_;
  u32 never_used_ = 0;
  std::set<u32> freed_;
};

}  // namespace qedsim::ecore
