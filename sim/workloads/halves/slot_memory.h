#pragma once

#include "sim/host/memory.h"
#include "sim/workloads/halves/free_list.h"
#include "sim/workloads/halves/pattern_runs.h"

namespace qedsim::sim {

/// The memory behind a row of equal buffers, or slots, that messages are sent from and land in.
///
/// A slot that holds pieces of seeded payloads is kept as PatternRuns: its bytes are made when DMA
/// reads them, and are examined and dropped when DMA writes them. It gets storage only when it must
/// hold other bytes, or when the CPU asks for its bytes, and keeps that until it is released.
/// Either way it behaves as plain memory does.
///
/// It also remembers when the NIC last wrote to each slot. The target hears of a WRITE's completion
/// only after the channel's delay, and that time shows whether the bytes had landed by then.
class SlotMemory final : public ForeignMemory {
 public:
  /// The slots fill `memory` from `offset` on. Their storage is taken from the same bytes.
  SlotMemory(const platform::Cpu& cpu, ByteSpan memory, u64 offset, u64 slots, u64 slot_bytes);

  ByteSpan bytes_of(u64 slot);
  /// Puts the first `length` bytes of `pattern` at the start of the slot.
  void fill(u64 slot, u64 length, BytePattern pattern);
  /// Whether the slot starts with them.
  [[nodiscard]] bool holds(u64 slot, u64 length, BytePattern pattern) const;
  [[nodiscard]] Time last_written(u64 slot) const { return slots_[slot].last_written; }
  /// Its next use finds zeros in it.
  void release(u64 slot);

  /// `landed` is called after each write of the NIC, with the slot and the number of bytes.
  void on_write(std::function<void(u64 slot, u64 bytes)> landed) { landed_ = std::move(landed); }

  bool read_for_device(u64 address, ByteSpan bytes) override;
  void write_for_device(u64 address, ByteView bytes) override;

 private:
  struct Slot {
    Time last_written{};
    std::optional<u32> storage;
    PatternRuns runs;  ///< Empty while the slot has storage.
  };

  [[nodiscard]] ByteSpan storage_of(const Slot& slot) const {
    return storage_.subspan(*slot.storage * slot_bytes_, slot_bytes_);
  }

  /// Calls `visit(slot, offset in it, part of bytes)` for each slot that an access touches.
  template <class Span, class Visitor>
  void for_each_part(u64 address, Span bytes, const Visitor& visit);

  const platform::Cpu& cpu_;
  ByteSpan storage_;
  u64 offset_;
  u64 slot_bytes_;
  std::vector<Slot> slots_;
  FreeList free_storage_;
  std::function<void(u64, u64)> landed_;
};

}  // namespace qedsim::sim
