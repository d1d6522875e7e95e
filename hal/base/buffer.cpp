#include "hal/base/buffer.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <new>

#include "hal/base/pooled.h"

namespace qedsim {
namespace {

/// Frames that wait in switches are most of a congested fabric's memory, so a buffer has hardly
/// more room than it needs.
constexpr std::size_t kGranule = kPoolsMemory ? 16 : 1;

std::size_t granules_for(std::size_t size) {
  return divide_up(std::max<std::size_t>(size, Buffer::kMinCapacity), kGranule);
}

/// Freed buffers of one capacity. Only a few are kept, so that the memory of a queue that has
/// drained can serve anything else.
struct SpareBuffers {
  static constexpr u32 kMost = 256;
  static constexpr std::size_t kLargestBytes = 16384;

  struct Link {
    Link* next;
  };

  /// Null if buffers of that size are not pooled.
  static SpareBuffers* of(std::size_t size) {
    static std::array<SpareBuffers, kLargestBytes / kGranule + 1> all{};
    return kPoolsMemory && size <= kLargestBytes ? &all[granules_for(size)] : nullptr;
  }

  Link* first;
  u32 count;
};

[[gnu::noinline]] void* allocate_buffer(std::size_t bytes) {
  return std::memset(::operator new(bytes), 0, bytes);
}

}  // namespace

Buffer::Buffer(std::size_t size) {
  if (SpareBuffers* spare = SpareBuffers::of(size); spare != nullptr && spare->count != 0) {
    --spare->count;
    storage_ = new (std::exchange(spare->first, spare->first->next)) Storage;
  } else {
    storage_ = new (allocate_buffer(sizeof(Storage) + granules_for(size) * kGranule)) Storage;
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
  SpareBuffers* spare = SpareBuffers::of(storage->size);
  if (spare == nullptr || spare->count == SpareBuffers::kMost) return ::operator delete(storage);
  ++spare->count;
  spare->first = new (storage) SpareBuffers::Link{spare->first};
}

}  // namespace qedsim
