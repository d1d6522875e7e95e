#pragma once

#include <sys/mman.h>

#include "hal/base/units.h"

namespace qedsim::sim {

/// Asks Linux to back the memory with huge pages, where those fit. Call it before the memory is
/// touched, and only if all of it will be used. A page fault for every 4 KiB costs as much as
/// simulating a packet.
inline void prefer_huge_pages(ByteSpan bytes) {
  const std::size_t size = bytes.size();
  constexpr std::size_t kHugePage = 2_MiB;
  const auto address = reinterpret_cast<std::uintptr_t>(bytes.data());
  const std::size_t skipped = round_up(address, kHugePage) - address;
  if (size >= skipped + kHugePage) {
    madvise(&bytes[skipped], (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace qedsim::sim
