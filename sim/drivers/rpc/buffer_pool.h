#pragma once

#include <bit>
#include <map>

#include "hal/platform/host.h"

namespace qedsim::rpc {

/// A buffer returns to its pool when its last copy is destroyed. A reused buffer is not cleared.
using Buffer = std::shared_ptr<platform::DmaMemory>;

/// A pool of DMA buffers. It frees none until it is destroyed, because a request that never
/// completed may still let the device access one. The pool must outlive its buffers.
class BufferPool {
 public:
  using Allocate = std::function<std::unique_ptr<platform::DmaMemory>(u64 size)>;

  explicit BufferPool(Allocate allocate) : allocate_(std::move(allocate)) {}

  Buffer lend(u64 size) {
    const u64 rounded = std::bit_ceil(std::max<u64>(size, hsi::kRingPageBytes));
    auto& spare = spare_[rounded];
    if (spare.empty()) spare.push_back(allocate_(rounded));
    Buffer buffer(spare.back().release(), [&spare](auto* memory) { spare.emplace_back(memory); });
    spare.pop_back();
    return buffer;
  }

 private:
  Allocate allocate_;
  /// The key is the size.
  std::map<u64, std::vector<std::unique_ptr<platform::DmaMemory>>> spare_;
};

}  // namespace qedsim::rpc
