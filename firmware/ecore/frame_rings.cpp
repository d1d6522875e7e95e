#include "firmware/ecore/frame_rings.h"

#include "hal/hsi/interrupt.h"

namespace qedsim::ecore {

ListedRing::ListedRing(platform::Memory& memory, u32 elements, u32 element_bytes,
                       std::string_view purpose)
    : element_bytes_(element_bytes),
      pages_(static_cast<u16>(divide_up(elements * element_bytes, hsi::kRingPageBytes))),
      ring_(memory.allocate(pages_ * hsi::kRingPageBytes, hsi::kRingPageShift, purpose)),
      pbl_(memory.allocate_contiguous(pages_ * hsi::kPblEntryBytes, purpose)) {
  ByteSpan entries = pbl_->bytes();
  for (u32 page = 0; page < pages_; ++page)
    entries = encode_into(entries, hsi::Word{ring_->bus_address(page * hsi::kRingPageBytes)});
}

LinkedRing::LinkedRing(platform::Memory& memory, u32 elements, u32 element_bytes,
                       std::string_view purpose)
    : element_bytes_(element_bytes),
      ring_(memory.allocate(divide_up(elements * element_bytes, kUsableBytes) * hsi::kRingPageBytes,
                            hsi::kRingPageShift, purpose)) {
  const ByteSpan bytes = ring_->bytes();
  for (u64 page = 0; page < bytes.size(); page += hsi::kRingPageBytes) {
    encode_into(bytes.subspan(page + kUsableBytes),
                hsi::PageLink{ring_->bus_address((page + hsi::kRingPageBytes) % bytes.size())});
  }
}

ByteSpan LinkedRing::produce() {
  if (produced_bytes_ % hsi::kRingPageBytes == kUsableBytes)
    produced_bytes_ += kSizeOf<hsi::PageLink>;
  const u64 offset = std::exchange(produced_bytes_, produced_bytes_ + element_bytes_);
  return ring_->bytes().subspan(offset % ring_->bytes().size(), element_bytes_);
}

}  // namespace qedsim::ecore
