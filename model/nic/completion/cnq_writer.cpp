#include "model/nic/completion/cnq_writer.h"

namespace qedsim::nic {
namespace {

u32 slots_of_cnq(const Mapping& ring) {
  return static_cast<u32>(ring.ring_bytes() / kSizeOf<hsi::Word>);
}

u16 entries_of_cnq(const Mapping& ring) {
  return static_cast<u16>(std::min(slots_of_cnq(ring), hsi::kMaxCnqEntries));
}

}  // namespace

void CnqWriter::step(Cycle /*now*/) {
  if (!dma.done.empty()) {
    --writes_in_flight_;
    if (!dma.done.pop().ok) ++failures_;
  }
  if (!status_addresses.empty()) {
    const RegisterWrite address = status_addresses.pop();
    locations_[address.index].status_block = address.value;
  }
  if (!controls.empty() && setups.has_credit() && bindings.has_credit() && replies.has_credit())
    handle_order();
  if (!notices.empty() && dma.start.has_credit() && replies.has_credit()) write(notices.pop());
}

void CnqWriter::handle_order() {
  if (std::holds_alternative<platform::control::CloseCnqs>(controls.front())) {
    locations_.for_each([](Location& location) { location.is_open = false; });
    if (writes_in_flight_ != 0) return;
    controls.drop_front();
    return replies.push({});
  }
  const auto [cnq, generation, data, is_resize] =
      std::get<platform::control::OpenCnq>(controls.pop());
  const Mapping ring = Mapping::of_ring(data.pbl_address, data.pages, generation);
  Location& location = locations_[cnq];
  if (is_resize) {
    location.wanted_ring = ring;
  } else {
    location = {.ring = ring,
                .block_number = data.status_block,
                .status_index = data.status_index,
                .is_open = true};
    bindings.push({cnq, data.status_block, data.queue_zone});
  }
  setups.push({cnq, entries_of_cnq(ring), is_resize});
}

void CnqWriter::write(const Cnq::Notice& notice) {
  Location& location = locations_[notice.cnq];
  // Coalescing can hold a status block back until the function has stopped.
  if (!location.is_open) return;
  switch (notice.kind) {
    case Cnq::Notice::Kind::kEntry: return write_entry(location, notice);
    case Cnq::Notice::Kind::kStatusBlock: {
      if (location.status_block == 0) return ++failures_;
      hsi::StatusBlock block{.number = location.block_number,
                             .updates = static_cast<u32>(notice.value)};
      block.set_index(location.status_index, notice.index);
      return start(Transfer::write({}, location.status_block, encode(block)));
    }
    case Cnq::Notice::Kind::kInterrupt: return start(Transfer::interrupt(location.block_number));
    case Cnq::Notice::Kind::kResized:
      if (notice.index != 0) {
        location.ring = location.wanted_ring;
        location.first_slot = 0;
      }
      return replies.push({.ok = notice.index != 0});
  }
}

void CnqWriter::write_entry(Location& location, const Cnq::Notice& notice) {
  const u32 slots = slots_of_cnq(location.ring);
  const bool has_spare_slot = slots > hsi::kMaxCnqEntries;
  const u32 slot = has_spare_slot ? (location.first_slot + notice.index) % slots : notice.index;
  if (has_spare_slot && notice.index + 1U == hsi::kMaxCnqEntries) --location.first_slot;
  start(Transfer::write(location.ring, slot * kSizeOf<hsi::Word>, encode(hsi::Word{notice.value})));
}

void CnqWriter::start(Transfer transfer) {
  ++writes_in_flight_;
  dma.start.push(std::move(transfer));
}

}  // namespace qedsim::nic
