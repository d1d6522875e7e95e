#include "sim/workloads/halves/slot_memory.h"

namespace qedsim::sim {

SlotMemory::SlotMemory(const platform::Cpu& cpu, ByteSpan memory, u64 offset, u64 slots,
                       u64 slot_bytes)
    : cpu_(cpu),
      storage_(memory.subspan(offset)),
      offset_(offset),
      slot_bytes_(slot_bytes),
      slots_(slots) {}

ByteSpan SlotMemory::bytes_of(u64 slot) {
  Slot& state = slots_[slot];
  if (!state.storage) {
    state.storage = free_storage_.take();
    state.runs.read(0, storage_of(state));
    state.runs.clear();
  }
  return storage_of(state);
}

void SlotMemory::fill(u64 slot, u64 length, BytePattern pattern) {
  Slot& state = slots_[slot];
  if (state.storage) return pattern.fill(0, storage_of(state).first(length));
  state.runs.assign(0, length, pattern);
}

bool SlotMemory::holds(u64 slot, u64 length, BytePattern pattern) const {
  const Slot& state = slots_[slot];
  return state.storage ? pattern.matches(0, storage_of(state).first(length))
                       : state.runs.holds(length, pattern);
}

void SlotMemory::release(u64 slot) {
  slots_[slot].runs.clear();
  if (const auto storage = std::exchange(slots_[slot].storage, std::nullopt)) {
    free_storage_.give_back(*storage);
  }
}

template <class Span, class Visitor>
void SlotMemory::for_each_part(u64 address, Span bytes, const Visitor& visit) {
  // An access below the slots is outside the memory region, and the DMA checker reports it.
  if (address < offset_) return;
  for (u64 at = address - offset_; !bytes.empty();) {
    const u64 within = at % slot_bytes_;
    const u64 size = std::min<u64>(bytes.size(), slot_bytes_ - within);
    visit(at / slot_bytes_, within, bytes.first(size));
    bytes = bytes.subspan(size);
    at += size;
  }
}

bool SlotMemory::read_for_device(u64 address, ByteSpan bytes) {
  if (address < offset_) std::ranges::fill(bytes, 0);
  for_each_part(address, bytes, [this](u64 slot, u64 within, ByteSpan part) {
    const Slot& state = slots_[slot];
    if (state.storage) return HostMemory::copy_out(storage_of(state), within, part);
    state.runs.read(within, part);
  });
  return true;
}

void SlotMemory::write_for_device(u64 address, ByteView bytes) {
  for_each_part(address, bytes, [this](u64 slot, u64 within, ByteView part) {
    Slot& state = slots_[slot];
    if (state.storage || !state.runs.write(within, part))
      HostMemory::copy_in(bytes_of(slot), within, part);
    state.last_written = cpu_.now();
    if (landed_) landed_(slot, part.size());
  });
}

}  // namespace qedsim::sim
