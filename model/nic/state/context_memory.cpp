#include "model/nic/state/context_memory.h"

#include <cstring>

#include "hal/base/crc.h"

namespace qedsim::nic {

ContextMemory::ContextMemory(const sc_core::sc_module_name& name, ClockDomain& domain, u32 slots)
    : Block(name, domain), sram_(slots) {}

u64 ContextMemory::Image::expected_checksum() const {
  // Without the usual inversions the CRC is 0 for a page that the host has just zeroed.
  return ~crc32_of(body, ~u32{0});
}

void ContextMemory::step(Cycle /*now*/) {
  if (!page_writes.empty()) pages_.set(page_writes.pop());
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
  if (!fetch.ok || image.checksum != image.expected_checksum()) {
    image = {};
    ++lost_;
    log(LogLevel::kWarning, "a context in host memory is unreadable or damaged; its QP is gone");
  }
  filled.push(slot);
}

void ContextMemory::start_swap(const QpContext::Swap& swap) {
  if (!sram_[swap.slot]) sram_[swap.slot] = std::make_unique<Image>();
  Image& image = *sram_[swap.slot];

  if (swap.write_back) {
    image.checksum = image.expected_checksum();
    if (const auto address = pages_.address_of(swap.evicted)) {
      dma.start.push(
          Transfer::write({}, *address, {reinterpret_cast<const u8*>(&image), sizeof image}));
    } else if (image.checksum != 0) {
      ++lost_;
    }
  }
  if (const auto address = pages_.address_of(swap.icid)) {
    dma.start.push(Transfer::read(*address, sizeof image, swap.slot));
  } else {
    image = {};
    filled.push(swap.slot);
  }
}

}  // namespace qedsim::nic
