#include "sim/host/zeroed_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <vector>

#include "hal/base/pooled.h"
#include "hal/base/units.h"

namespace qedsim::sim {
namespace {

u64 page_bytes() {
  static const auto kBytes = static_cast<u64>(sysconf(_SC_PAGESIZE));
  return kBytes;
}

/// calloc clears, and so touches, all but the largest blocks. ASan checks only those of the heap.
bool has_own_pages(u64 size) { return kPoolsMemory && size >= page_bytes(); }

/// Linux joins neighbouring mappings, and allows a process 65,530. Unmapping splits them again, so
/// smaller blocks than this only give up their pages, and wait to be used again.
constexpr u64 kLeastUnmapped = 1_MiB;

std::vector<u8*>& spare_blocks_of(u64 size) {
  static std::map<u64, std::vector<u8*>> blocks;
  return blocks[size];
}

/// Small blocks are mapped several at a time.
void map_blocks(u64 size, std::vector<u8*>& blocks) {
  const u64 count = std::max<u64>(64_KiB / size, 1);
  void* pages =
      mmap(nullptr, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return;
  // Some systems use huge pages unasked, and one byte would then cost 2 MiB.
  madvise(pages, count * size, MADV_NOHUGEPAGE);
  for (u64 block = 0; block < count; ++block)
    blocks.push_back(static_cast<u8*>(pages) + block * size);
}

}  // namespace

ZeroedBytes allocate_zeroed(u64 size) {
  if (!has_own_pages(size))
    return {static_cast<u8*>(std::calloc(std::max<u64>(size, 1), 1)), {size}};
  size = round_up(size, page_bytes());
  std::vector<u8*>& spare = spare_blocks_of(size);
  if (spare.empty()) map_blocks(size, spare);
  if (spare.empty()) return nullptr;
  ZeroedBytes block(spare.back(), {size});
  spare.pop_back();
  return block;
}

void FreeZeroedBytes::operator()(u8* bytes) const {
  if (!has_own_pages(size)) return std::free(bytes);
  if (size >= kLeastUnmapped && munmap(bytes, size) == 0) return;
  if (madvise(bytes, size, MADV_DONTNEED) != 0) std::fill_n(bytes, size, 0);
  spare_blocks_of(size).push_back(bytes);
}

}  // namespace qedsim::sim
