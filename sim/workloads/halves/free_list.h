#pragma once

#include <vector>

#include "hal/base/types.h"

namespace qedsim::sim {

/// Hands out numbers from 0 up. The one that was given back last is used again first, so buffers
/// that are numbered by it touch as few pages as possible.
class FreeList {
 public:
  u32 take() {
    if (free_.empty()) return unused_++;
    const u32 number = free_.back();
    free_.pop_back();
    return number;
  }
  void give_back(u32 number) { free_.push_back(number); }

 private:
  std::vector<u32> free_;
  u32 unused_ = 0;
};

}  // namespace qedsim::sim
