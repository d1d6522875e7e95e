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

/// A base for a final class `T` that is allocated and freed for every packet. `delete` puts the
/// memory on a free list, from which `new` reuses it. Not thread-safe.
template <class T>
class Pooled {
 public:
  static void* operator new(std::size_t size) {
    return spare != nullptr ? std::exchange(spare, spare->next) : ::operator new(size);
  }

  static void operator delete(void* memory) {
    if constexpr (kPoolsMemory) {
      spare = ::new (memory) Spare{spare};
    } else {
      ::operator delete(memory);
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
