#include "model/nic/state/context_memory.h"

#include <cstring>

namespace qedsim::nic {

ContextMemory::ContextMemory(const sc_core::sc_module_name& name, ClockDomain& domain, u32 slots,
                             bool is_iwarp)
    : Block(name, domain), is_iwarp_(is_iwarp), sram_(slots) {}

void ContextMemory::step(Cycle /*now*/) {
  if (!page_writes.empty()) {
    if (page_writes.front().index == ContextPages::kAll) std::ranges::fill(checksums_, 0);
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
  Image& image = *sram_[slot];
  if (fetch.ok) std::memcpy(&image, fetch.data.bytes().data(), sizeof image);
  const u32 checksum = image.checksum();
  const bool is_intact = fetch.ok && checksum == checksums_[fetch.tag >> 16];
  if (!is_intact) image = {};
  // Zeros are what the host's new pages hold after the function has been started again.
  if (!is_intact && (!fetch.ok || checksum != 0)) {
    ++lost_;
    log(LogLevel::kWarning, "a context in host memory is unreadable or damaged; its QP is gone");
  }
  filled.push(slot);
}

void ContextMemory::start_swap(const QpContext::Swap& swap) {
  if (!sram_[swap.slot]) sram_[swap.slot] = std::make_unique<Image>();
  Image& image = *sram_[swap.slot];
  if (swap.icid >= checksums_.size()) checksums_.resize(swap.icid + 1U);

  if (swap.write_back) {
    checksums_[swap.evicted] = image.checksum();
    if (const auto address = address_of(swap.evicted)) {
      dma.start.push(
          Transfer::write({}, *address, {reinterpret_cast<const u8*>(&image), sizeof image}));
    } else if (checksums_[swap.evicted] != 0) {
      ++lost_;
    }
  }
  if (const auto address = address_of(swap.icid)) {
    dma.start.push(Transfer::read(*address, sizeof image, u32{swap.icid} << 16 | swap.slot));
  } else {
    image = {};
    filled.push(swap.slot);
  }
}

}  // namespace qedsim::nic
