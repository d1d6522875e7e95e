#include "sim/host/zeroed_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace qedsim::sim {

// calloc clears, and so touches, any block to which it has not given a mapping of its own. A
// mapping for each block is no way out, since Linux allows a process only 65,530. So this takes a
// block from the heap, and has Linux drop its whole pages, which then read as zeros.
ZeroedBytes allocate_zeroed(u64 size) {
  static const auto kPage = static_cast<u64>(sysconf(_SC_PAGESIZE));
  if (size < 4 * kPage)
    return ZeroedBytes(static_cast<u8*>(std::calloc(std::max<u64>(size, 1), 1)));

  ZeroedBytes block(static_cast<u8*>(std::malloc(size)));
  if (!block) return block;
  const ByteSpan bytes(block.get(), size);
  const auto address = reinterpret_cast<std::uintptr_t>(block.get());
  const u64 head = round_up<u64>(address, kPage) - address;
  const u64 whole_pages = (size - head) / kPage * kPage;
  const bool is_dropped = madvise(&bytes[head], whole_pages, MADV_DONTNEED) == 0;
  std::ranges::fill(bytes.first(head), 0);
  std::ranges::fill(bytes.subspan(is_dropped ? head + whole_pages : head), 0);
  return block;
}

}  // namespace qedsim::sim
