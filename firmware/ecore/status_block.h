#pragma once

#include "hal/platform/host.h"

namespace qedsim::ecore {

/// Status block 0 and its interrupt. The event ring and the LL2 queues each have an index in it.
class SlowStatusBlock {
 public:
  explicit SlowStatusBlock(const platform::Host& host);
  SlowStatusBlock(const SlowStatusBlock&) = delete;
  SlowStatusBlock& operator=(const SlowStatusBlock&) = delete;
  ~SlowStatusBlock();

  /// Each interrupt runs `listener`, which must not block. Null removes the listener of that index.
  void listen(u32 index, std::function<void()> listener) {
    listeners_.at(index) = std::move(listener);
  }
  [[nodiscard]] u16 index(u32 which) const { return contents().index(which); }
  platform::WaitQueue& written() { return memory_->written(); }

 private:
  [[nodiscard]] hsi::StatusBlock contents() const {
    return decode_whole<hsi::StatusBlock>(memory_->bytes());
  }
  void serve_interrupt();

  platform::PciFunction& function_;
  std::unique_ptr<platform::DmaMemory> memory_;
  std::array<std::function<void()>, hsi::kStatusIndexes> listeners_;
};

}  // namespace qedsim::ecore
