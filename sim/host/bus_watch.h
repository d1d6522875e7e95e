#pragma once

#include "hal/hsi/slow_path.h"
#include "sim/host/memory.h"

namespace qedsim::sim {

/// Receives the PCIe traffic between a host and its NIC, at the time when the host's side sees it.
class BusListener {
 public:
  virtual ~BusListener() = default;

  virtual void bar_written(u64 /*offset*/, ByteView /*bytes*/) {}
  /// Called after each DMA, so a write has already changed memory. `place.memory` is null if
  /// nothing is mapped at the address.
  virtual void dma(const HostMemory::Place& /*place*/, u64 /*address*/, ByteView /*bytes*/,
                   bool /*is_write*/) {}
  /// `data` is the memory from the ramrod's data address to the end of that page.
  virtual void ramrod_posted(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/) {}
  virtual void ramrod_answered(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/, bool /*ok*/) {}
};

/// Monitors a NIC's PCIe link from the host's side. It learns the addresses of the slow path's
/// rings from register writes, and reads ramrods directly from host memory. It therefore depends on
/// no report from the NIC or its driver.
class BusWatch {
 public:
  explicit BusWatch(const HostMemory& memory) : memory_(memory) {}

  void add(BusListener& listener) { listeners_.push_back(&listener); }

  void bar_written(u64 offset, ByteView bytes);
  void dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write);

  /// The ramrods that are posted and have no completion event yet, keyed by their `echo` field.
  [[nodiscard]] const std::map<u16, hsi::Ramrod>& unanswered() const { return unanswered_; }

 private:
  void read_ramrods(u16 posted);
  void read_event(ByteView bytes);

  const HostMemory& memory_;
  std::vector<BusListener*> listeners_;
  u64 ramrod_ring_ = 0;
  u64 event_ring_ = 0;
  u16 ramrods_read_ = 0;
  std::map<u16, hsi::Ramrod> unanswered_;
};

}  // namespace qedsim::sim
