#pragma once

#include <set>

#include "hal/hsi/slow_path.h"
#include "sim/host/memory.h"

namespace qedsim::sim {

/// Receives the PCIe traffic between a host and its NIC, at the time when the host's side sees it.
class BusListener {
 public:
  virtual ~BusListener() = default;

  /// A write to a doorbell of a QP or a CQ. `offset` counts from the start of DPI 0.
  virtual void dpi_written(u64 /*offset*/, ByteView /*bytes*/) {}
  /// DMA is by far the most frequent, so a listener that has no use for it should say so.
  [[nodiscard]] virtual bool watches_dma() const { return true; }
  /// Called after each DMA, so a write has already changed memory. `place.memory` is null if
  /// nothing is mapped at the address.
  virtual void dma(const HostMemory::Place& /*place*/, u64 /*address*/, ByteView /*bytes*/,
                   bool /*is_write*/) {}
  /// `data` is the memory from the ramrod's data address to the end of that page.
  virtual void ramrod_posted(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/) {}
  virtual void ramrod_answered(const hsi::Ramrod& /*ramrod*/, ByteView /*data*/, bool /*ok*/) {}
  /// The driver has said that it is done with the device.
  virtual void driver_unloaded() {}
  /// The first ramrod after a reset comes next. The objects and ramrods from before are gone.
  virtual void function_restarted() {}
};

/// Monitors a NIC's PCIe link from the host's side. It follows the driver's register writes, and
/// reads ramrods directly from host memory. From the NIC it takes only the address of the ramrod
/// ring, which it sees the NIC read from the slow-path queue's context.
class BusWatch {
 public:
  explicit BusWatch(const HostMemory& memory) : memory_(memory) {}

  void add(BusListener& listener);

  void bar_written(u64 offset, ByteView bytes);
  void dma(const HostMemory::Place& place, u64 address, ByteView bytes, bool is_write);

  /// The ramrods that are posted and have no completion event yet, keyed by their `echo` field.
  [[nodiscard]] const std::map<u16, hsi::Ramrod>& unanswered() const { return unanswered_; }

 private:
  /// What is known of the slow path since the function's last reset.
  struct Rings {
    std::optional<u64> doorbell;
    u16 ramrods_posted = 0;
    u16 ramrods_read = 0;
    u64 ramrod_ring = 0;
    std::set<u64> event_pages;
  };

  void register_written(u64 offset, u32 value);
  void doorbell_written(u64 offset, ByteView bytes);
  void read_ramrods();
  void find_event_ring(ByteView pf_start_data);
  void answer(u16 echo, bool ok);

  const HostMemory& memory_;
  std::vector<BusListener*> dma_listeners_;
  std::vector<BusListener*> listeners_;
  hsi::PttWindows windows_;
  u64 first_dpi_ = ~u64{0};
  Rings rings_;
  std::map<u16, hsi::Ramrod> unanswered_;
};

}  // namespace qedsim::sim
