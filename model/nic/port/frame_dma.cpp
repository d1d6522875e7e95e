#include "model/nic/port/frame_dma.h"

namespace qedsim::nic {

void DescriptorRing::set_producer(u16 count) {
  if (static_cast<std::int16_t>(count - posted_) > 0) posted_ = count;
}

std::optional<Transfer> DescriptorRing::start_read(u32 tag) {
  const u32 slots = hsi::kRingPageBytes / element_bytes_;
  const u32 usable = is_linked() ? slots - u32{kSizeOf<hsi::PageLink>} / element_bytes_ : slots;
  const u32 first = read_ % slots;
  const u32 posted_end = first + static_cast<u16>(posted_ - read_);
  u32 end = std::min({posted_end, first + kBatch, usable});
  // The link is read with the page's last elements, if the producer has passed it.
  if (end == usable && posted_end >= slots) end = slots;
  if (end == first) return std::nullopt;
  Transfer read =
      Transfer::read(page_ + first * element_bytes_, (end - first) * element_bytes_, tag);
  read.mapping = mapping_;
  return read;
}

/// What cannot be read counts as zeros, which are no valid buffer, descriptor or link.
void DescriptorRing::finish_read(const TransferDone& done) {
  if (!done.ok) std::ranges::fill(done.data.bytes(), 0);
  ByteView bytes = done.data.bytes();
  read_ = static_cast<u16>(read_ + bytes.size() / element_bytes_);
  const bool ends_page = read_ * element_bytes_ % hsi::kRingPageBytes == 0;
  if (ends_page && is_linked()) {
    page_ = decode_whole<hsi::PageLink>(bytes.last(kSizeOf<hsi::PageLink>)).next_address;
    bytes = bytes.first(bytes.size() - kSizeOf<hsi::PageLink>);
  } else if (ends_page) {
    page_ = (page_ + hsi::kRingPageBytes) % mapping_.ring_bytes();
  }
  for (; !bytes.empty(); bytes = bytes.subspan(element_bytes_))
    copy_bytes(bytes.first(element_bytes_), elements.extend().begin());
}

}  // namespace qedsim::nic
