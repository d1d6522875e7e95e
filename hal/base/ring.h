#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hal/base/types.h"

namespace qedsim {

/// A FIFO that allocates only when it grows. `std::deque` keeps allocating as elements pass
/// through, and takes 512 bytes even when empty, which is too much for the many idle ports of a
/// large fabric. A popped element stays in its slot, moved from, until the slot is reused.
template <class T>
class Ring {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] u32 size() const { return size_; }

  T& operator[](u32 index) { return slots_[(head_ + index) & mask_]; }
  const T& operator[](u32 index) const { return slots_[(head_ + index) & mask_]; }
  T& front() { return slots_[head_]; }
  [[nodiscard]] const T& front() const { return slots_[head_]; }
  T& back() { return (*this)[size_ - 1]; }

  /// Adds a slot at the back for the caller to fill.
  [[gnu::always_inline]] T& extend() {
    if (size_ == mask_ + 1) [[unlikely]]
      grow();
    return (*this)[size_++];
  }
  [[gnu::always_inline]] void push(T value) { extend() = std::move(value); }

  [[gnu::always_inline]] T pop() {
    T value = std::move(front());
    drop_front();
    return value;
  }
  /// An empty ring restarts at slot 0, so a ring that often drains uses only its first slots, which
  /// stay in the CPU's cache.
  void drop_front() { head_ = --size_ == 0 ? 0 : (head_ + 1) & mask_; }

 private:
  [[gnu::noinline, gnu::cold]] void grow() {
    std::vector<T> larger(std::max<u32>(2, 2 * size_));
    for (u32 i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    slots_ = std::move(larger);
    mask_ = static_cast<u32>(slots_.size() - 1);
    head_ = 0;
  }

  u32 size_ = 0;
  u32 head_ = 0;
  u32 mask_ = ~u32{0};  ///< One less than the number of slots.
  std::vector<T> slots_;
};

}  // namespace qedsim
