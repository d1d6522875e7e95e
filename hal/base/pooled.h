#pragma once

#include <cstddef>
#include <new>
#include <utility>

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

/// A base for a final class `T` that every packet touches. `delete` puts the memory on a free list,
/// from which `new` reuses it. Not thread-safe.
template <class T>
class Pooled {
 public:
  static void* operator new(std::size_t size) {
    if (spare != nullptr) return std::exchange(spare, spare->next);
    return ::operator new (size, std::align_val_t{kCacheLineBytes});
  }

  static void operator delete(void* memory) {
    if constexpr (kPoolsMemory) {
      spare = ::new (memory) Spare{spare};
    } else {
      ::operator delete (memory, std::align_val_t{kCacheLineBytes});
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
