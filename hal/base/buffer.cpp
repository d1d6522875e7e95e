#include "hal/base/buffer.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <new>

#include "hal/base/pooled.h"

namespace qedsim {
namespace {

/// The size of a frame is usually a power of two plus some headers. With the 16 bytes of `Storage`,
/// those take two cache lines.
constexpr std::size_t kHeaderRoom = 112;
static_assert(kHeaderRoom >= Buffer::kMinCapacity);

/// The capacity of a pooled buffer is `kHeaderRoom` plus a power of two. Returns the exponent.
unsigned size_class_of(std::size_t size) {
  return static_cast<unsigned>(std::bit_width(std::max(size, kHeaderRoom + 1) - kHeaderRoom - 1));
}

}  // namespace

Buffer::Storage*& Buffer::free_list_for(std::size_t size) {
  static std::array<Storage*, 64> lists{};
  return lists[size_class_of(size)];
}

Buffer::Buffer(std::size_t size) {
  if (Storage*& free = free_list_for(size); free != nullptr) {
    storage_ = std::exchange(free, free->next_free);
  } else {
    void* const memory =
        kPoolsMemory ? allocate_for_pool(sizeof(Storage) + kHeaderRoom +
                                         (std::size_t{1} << size_class_of(size)))
                     : ::operator new(sizeof(Storage) + std::max<std::size_t>(size, kMinCapacity));
    storage_ = new (memory) Storage;
    std::fill_n(reinterpret_cast<u8*>(storage_ + 1), size, 0);
  }
  storage_->size = static_cast<u32>(size);
  storage_->users = 1;
}

Buffer Buffer::copy_of(ByteView bytes) {
  Buffer copy(bytes.size());
  copy_bytes(bytes, copy.bytes().begin());
  return copy;
}

void Buffer::pad_to(u32 size) {
  assert(size <= kMinCapacity);
  if (storage_->size >= size) return;
  const u32 old_size = std::exchange(storage_->size, size);
  std::ranges::fill(bytes().subspan(old_size), 0);
}

void Buffer::release(Storage* storage) {
  if (--storage->users != 0) return;
  if constexpr (kPoolsMemory) {
    storage->next_free = std::exchange(free_list_for(storage->size), storage);
  } else {
    ::operator delete(storage);
  }
}

}  // namespace qedsim
