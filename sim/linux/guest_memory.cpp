#include "sim/linux/guest_memory.h"

#include <fmt/format.h>

namespace qedsim::uml {

void GuestMemory::map(const Descriptor& file, u64 file_offset, u64 address, u64 size) {
  if (mapping_) return;
  address_ = address;
  on_bus_ = host_memory_.map_physical(address, mapping_.emplace(file, file_offset, size).bytes());
}

ByteSpan GuestMemory::at(u64 address, u64 size) const {
  const ByteSpan all = mapping_ ? mapping_->bytes() : ByteSpan();
  const u64 offset = address - address_;
  if (offset > all.size() || size > all.size() - offset) {
    refuse_message(fmt::format("the address {:#x}, which is not in its memory", address));
  }
  return all.subspan(offset, size);
}

}  // namespace qedsim::uml
