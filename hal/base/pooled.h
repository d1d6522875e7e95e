#pragma once

#include <sys/mman.h>

#include <new>
#include <utility>

#include "hal/base/units.h"

namespace qedsim {

/// Pooling is off under ASan, which detects a use after free only in memory that was really freed.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kPoolsMemory = false;
#elif defined(__has_feature)
inline constexpr bool kPoolsMemory = !__has_feature(address_sanitizer);
#else
inline constexpr bool kPoolsMemory = true;
#endif

inline constexpr std::size_t kCacheLineBytes = 64;

/// Returns whole cache lines that are never given back. Not thread-safe.
///
/// A packet on a large fabric touches more pages than the CPU's TLB holds, so this memory lies on
/// huge pages. The first chunk does not, because a small run would only have to clear them.
[[gnu::noinline]] inline void* allocate_for_pool(std::size_t size) {
  constexpr std::size_t kHugePageBytes = 2_MiB;
  constexpr std::size_t kChunkBytes = 4 * kHugePageBytes;
  static ByteSpan unused;
  size = round_up(size, kCacheLineBytes);
  if (size > kChunkBytes / 16) return ::operator new (size, std::align_val_t{kCacheLineBytes});
  if (size > unused.size()) {
    void* const chunk = ::operator new (kChunkBytes, std::align_val_t{kHugePageBytes});
    // This is only advice, which a system without huge pages refuses.
    if (unused.data() != nullptr) madvise(chunk, kChunkBytes, MADV_HUGEPAGE);
    unused = {static_cast<u8*>(chunk), kChunkBytes};
  }
  return std::exchange(unused, unused.subspan(size)).data();
}

/// A base for a final class `T` that every packet touches. `delete` puts the memory on a free list,
/// from which `new` reuses it. Not thread-safe.
template <class T>
class Pooled {
 public:
  static void* operator new(std::size_t size) {
    if constexpr (kPoolsMemory) {
      return spare != nullptr ? std::exchange(spare, spare->next) : allocate_for_pool(size);
    } else {
      return ::operator new (size, std::align_val_t{alignof(T)});
    }
  }

  static void operator delete(void* memory) {
    if constexpr (kPoolsMemory) {
      spare = ::new (memory) Spare{spare};
    } else {
      ::operator delete (memory, std::align_val_t{alignof(T)});
    }
  }

 private:
  friend T;
  Pooled() = default;

  struct Spare {
    Spare* next;
  };

  static inline Spare* spare = nullptr;
};

}  // namespace qedsim
