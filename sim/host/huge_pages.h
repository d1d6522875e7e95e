// A page fault for every 4 KiB costs as much as simulating a packet, and a large fabric also misses
// in the TLB. These ask Linux for huge pages.
#pragma once

#include "hal/base/types.h"

namespace qedsim::sim {

/// Call it before the memory is touched, and only if all of it will be used.
void prefer_huge_pages(ByteSpan bytes);

/// Does nothing until the heap is large. Call it wherever the heap may grow much; it costs next to
/// nothing if the heap has not.
void prefer_huge_pages_for_heap();

}  // namespace qedsim::sim
