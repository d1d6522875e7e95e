#include "model/nic/state/context_memory.h"

#include <cstring>

namespace qedsim::nic {
namespace {

/// Without the usual inversions, so that it is 0 for a page that the host has just zeroed.
u32 checksum_of_context(ByteView bytes) { return ~crc32_of(bytes, ~u32{0}); }

}  // namespace

ContextMemory::ContextMemory(const sc_core::sc_module_name& name, ClockDomain& domain, u32 slots,
                             bool is_iwarp)
    : Block(name, domain), is_iwarp_(is_iwarp), sram_(slots) {}

void ContextMemory::step(Cycle /*now*/) {
  if (!page_writes.empty()) {
    if (page_writes.front().index == ContextPages::kAll) {
      for (Swapped& context : swapped_) context.checksum = 0;
    }
    pages_.set(page_writes.pop());
  }
  if (!dma.done.empty() && filled.has_credit()) {
    const TransferDone done = dma.done.pop();
    if (done.kind == DmaKind::kRead) finish_fetch(done);
  }
  if (!swaps.empty() && dma.start.has_credit(2) && filled.has_credit()) start_swap(swaps.pop());
}

void ContextMemory::finish_fetch(const TransferDone& fetch) {
  const auto slot = static_cast<u16>(fetch.tag);
  const auto icid = static_cast<u16>(fetch.tag >> 16);
  const ByteSpan bytes = bytes_of(icid, slot);
  if (fetch.ok) std::memcpy(bytes.data(), fetch.data.bytes().data(), bytes.size());
  const u32 checksum = checksum_of_context(bytes);
  const bool is_intact = fetch.ok && checksum == swapped_[icid].checksum;
  if (!is_intact) *sram_[slot] = {};
  // Zeros are what the host's new pages hold after the function has been started again.
  if (!is_intact && (!fetch.ok || checksum != 0)) {
    ++lost_;
    log(LogLevel::kWarning, "a context in host memory is unreadable or damaged; its QP is gone");
  }
  filled.push(slot);
}

void ContextMemory::start_swap(const QpContext::Swap& swap) {
  if (!sram_[swap.slot]) sram_[swap.slot] = std::make_unique<Image>();
  if (swap.icid >= swapped_.size()) swapped_.resize(swap.icid + 1U);

  if (swap.write_back) {
    const ByteView bytes = bytes_of(swap.evicted, swap.slot);
    const u32 checksum = swapped_[swap.evicted].checksum = checksum_of_context(bytes);
    if (const auto address = address_of(swap.evicted)) {
      dma.start.push(Transfer::write({}, *address, bytes));
    } else if (checksum != 0) {
      ++lost_;
    }
  }
  if (const auto address = address_of(swap.icid)) {
    const auto size = static_cast<u32>(bytes_of(swap.icid, swap.slot).size());
    dma.start.push(Transfer::read(*address, size, u32{swap.icid} << 16 | swap.slot));
  } else {
    *sram_[swap.slot] = {};
    filled.push(swap.slot);
  }
}

}  // namespace qedsim::nic
