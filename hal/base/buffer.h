#pragma once

#include <utility>

#include "hal/base/types.h"

namespace qedsim {

/// A shared handle to pooled bytes: a frame, or the data of a DMA transfer. Copies of a handle
/// refer to the same bytes. Not thread-safe; a simulation has one system thread.
class Buffer {
 public:
  /// Every buffer has room for this many bytes.
  static constexpr u32 kMinCapacity = 64;

  Buffer() = default;
  /// The bytes are not cleared, so the caller must write all of them.
  explicit Buffer(std::size_t size);
  static Buffer copy_of(ByteView bytes);

  [[gnu::always_inline]] Buffer(const Buffer& other) : storage_(other.storage_) {
    if (storage_ != nullptr) ++storage_->users;
  }
  Buffer(Buffer&& other) noexcept : storage_(std::exchange(other.storage_, nullptr)) {}
  [[gnu::always_inline]] Buffer& operator=(Buffer other) noexcept {
    std::swap(storage_, other.storage_);
    return *this;
  }
  [[gnu::always_inline]] ~Buffer() {
    if (storage_ != nullptr) release(storage_);
  }

  explicit operator bool() const { return storage_ != nullptr; }
  [[nodiscard]] u32 size() const { return storage_->size; }
  [[nodiscard]] ByteSpan bytes() const {
    return {reinterpret_cast<u8*>(storage_ + 1), storage_->size};
  }

  /// Prefetches the size and the first bytes into the CPU's cache. The handle may be null.
  [[gnu::always_inline]] void prefetch() const {
    if (storage_ == nullptr) return;
    __builtin_prefetch(storage_);
    __builtin_prefetch(reinterpret_cast<const u8*>(storage_) + kMinCapacity);
  }

  /// Appends zeros if the buffer is shorter than `size`, which is at most `kMinCapacity`.
  void pad_to(u32 size);

 private:
  /// The header of an allocation. The buffer's bytes follow it in memory.
  struct Storage {
    u32 size;
    u32 users;
  };

  [[gnu::noinline]] static void release(Storage* storage);

  Storage* storage_ = nullptr;
};

}  // namespace qedsim
