// What ecore and the drivers need of the machine they run on.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "hal/base/units.h"
#include "hal/hsi/registers.h"

namespace qedsim::platform {

/// The threads that wait for one condition. Only a Cpu accesses the contents.
struct WaitQueue {
  std::vector<u32> threads;
};

/// Runs blocking code in simulated time. Threads switch only inside `spend` and `wait`.
class Cpu {
 public:
  virtual ~Cpu() = default;

  [[nodiscard]] virtual Time now() const = 0;
  virtual void spawn(std::function<void()> body) = 0;
  virtual void spend(Time duration) = 0;

  /// Blocks until the queue is woken. Returns false at `deadline`, or at once if `halted`.
  [[nodiscard]] virtual bool wait(WaitQueue& queue, Time deadline) = 0;
  virtual void wake_all(WaitQueue& queue) = 0;

  /// Whether the run has ended. If so, no call blocks, and each thread should return.
  [[nodiscard]] virtual bool halted() const = 0;

  /// Waits on `queue` until `done()`. Returns false if the deadline or the end of the run comes
  /// first.
  template <class Condition>
  [[nodiscard]] bool wait_until(WaitQueue& queue, Condition done, Time deadline = kForever) {
    while (!done()) {
      if (!wait(queue, deadline)) return done();
    }
    return true;
  }
};

/// Zeroed memory that the device can access until this object is destroyed. It is contiguous for
/// the CPU, but its pages are scattered on the bus.
class DmaMemory {
 public:
  virtual ~DmaMemory() = default;

  [[nodiscard]] virtual ByteSpan bytes() const = 0;
  /// The simulated virtual address, which is aligned to the page size.
  [[nodiscard]] virtual u64 virtual_address() const = 0;
  [[nodiscard]] virtual u32 page_shift() const = 0;
  [[nodiscard]] virtual u64 bus_address(u64 offset) const = 0;
  /// A queue that is woken whenever the device writes to this memory.
  virtual WaitQueue& written() = 0;
};

class Memory {
 public:
  virtual ~Memory() = default;

  /// `purpose` names the memory in diagnostics, and must be a literal.
  virtual std::unique_ptr<DmaMemory> allocate(u64 size, u32 page_shift,
                                              std::string_view purpose) = 0;
  /// Allocates memory that is also contiguous on the bus.
  virtual std::unique_ptr<DmaMemory> allocate_contiguous(u64 size, std::string_view purpose) = 0;

  /// Keeps all currently allocated memory mapped for DMA, even after its owner frees it. A driver
  /// calls this when the device has failed to destroy an object, and so may still use the object's
  /// memory. A platform that never unmaps memory need not override it.
  virtual void quarantine() {}
};

/// One NIC's PCI function, as the host sees it.
class PciFunction {
 public:
  virtual ~PciFunction() = default;

  /// A posted write of up to 8 bytes. `hal/hsi/registers.h` has the offsets of the BARs.
  virtual void write(u64 offset, ByteView bytes) = 0;
  /// Reads a register, and blocks for the PCIe round trip. It sees the effect of all earlier
  /// writes.
  virtual u32 read(u64 offset) = 0;

  /// Sets the handler that runs when the MSI-X vector fires. It must not block. A null `notice`
  /// removes the handler.
  virtual void on_interrupt(u16 vector, std::function<void()> notice) = 0;

  /// Writes one register of an array.
  void set(const hsi::RegisterArray& row, u32 index, u64 value) {
    write(row.at(index), ByteView(encode(hsi::Word{value})).first(row.width));
  }
};

struct Host {
  Cpu& cpu;
  Memory& memory;
  PciFunction& function;
};

}  // namespace qedsim::platform
