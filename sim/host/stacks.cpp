#include "sim/host/stacks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

namespace qedsim::sim {
namespace {

constexpr u64 kCanary = 0x5afe'57ac'c0de'f00d;

}  // namespace

StackCanary::StackCanary(u64 stack_bytes) {
  const auto page = static_cast<u64>(sysconf(_SC_PAGESIZE));
  // The guard page is the stack's lowest whole page. This stack frame is less than a page below the
  // top of the stack, so the guard page is one of the two pages that start at `low`.
  u8* const bottom = static_cast<u8*>(__builtin_frame_address(0)) - stack_bytes;
  const auto address = reinterpret_cast<std::uintptr_t>(bottom);
  u8* const low = bottom + (round_up<u64>(address, page) - address);
  if (mprotect(low, 2 * page, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  word_ = reinterpret_cast<u64*>(low + 2 * page) - 1;
  *word_ = kCanary;
}

void StackCanary::check() const {
  if (*word_ != kCanary) throw std::logic_error("a host's thread has overflowed its stack");
}

}  // namespace qedsim::sim
