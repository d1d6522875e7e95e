#include "sim/host/huge_pages.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "hal/base/units.h"

namespace qedsim::sim {

void prefer_huge_pages(ByteSpan bytes) {
  constexpr std::size_t kHugePage = 2_MiB;
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  const std::size_t skipped = round_up(address, kHugePage) - address;
  if (bytes.size() < skipped + kHugePage) return;
  madvise(&bytes[skipped], bytes.size() - skipped, MADV_HUGEPAGE);
}

void prefer_huge_pages_for_heap() {
  constexpr u64 kGrowth = 16_MiB;
  static auto* const kStart = static_cast<u8*>(sbrk(0));
  static u8* known_end = kStart;
  auto* const end = static_cast<u8*>(sbrk(0));
  if (std::exchange(known_end, end) == end || end < kStart + kGrowth) return;
  // A huge page is used only where the heap covers all of it before it is first touched.
  mallopt(M_TOP_PAD, static_cast<int>(kGrowth));
  prefer_huge_pages({kStart, end});
}

}  // namespace qedsim::sim
