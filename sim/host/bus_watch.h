#pragma once

#include "hal/hsi/slow_path.h"
#include "sim/host/memory.h"

namespace qedsim::sim {

/// Told of what passes between a host and its NIC, at the time at which the host's side sees it.
class BusListener {
 public:
  virtual ~BusListener() = default;

  virtual void bar_written(u64 /*offset*/, ByteView /*bytes*/) {}
  /// `place.memory` is null if there is no memory at the address. A write has been done.
  virtual void dma(const HostMemory::Place& /*place*/, u64 /*address*/, ByteView /*bytes*/,
                   bool /*is_write*/) {}
  /// `data` is what stands at the ramrod's data address, up to the end of that page.
  virtual void ramrod_posted(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/) {}
  virtual void ramrod_answered(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/, bool /*ok*/) {}
};

/// Watches a NIC's PCIe link from the host's side. It finds the slow path's rings from the register
/// writes, and reads ramrods straight from host memory, so it needs the word of neither the NIC nor
/// its driver.
class BusWatch {
 public:
  explicit BusWatch(const HostMemory& memory) : memory_(memory) {}

  void add(BusListener& listener) { listeners_.push_back(&listener); }

  void bar_written(u64 offset, ByteView bytes);
  void dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write);

  /// By echo.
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
