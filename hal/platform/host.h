// What ecore and the drivers need of the machine they run on.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "hal/base/units.h"
#include "hal/hsi/registers.h"

namespace qedsim::platform {

/// Threads that wait for one thing. Only a Cpu looks inside.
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

  /// Blocks until the queue is woken. False at `deadline`, and at once when `halted`.
  [[nodiscard]] virtual bool wait(WaitQueue& queue, Time deadline) = 0;
  virtual void wake_all(WaitQueue& queue) = 0;

  /// The run is over. Nothing blocks any more, and each thread should return.
  [[nodiscard]] virtual bool halted() const = 0;

  /// Waits on `queue` until `done()`. False if the deadline or the end of the run came first.
  template <class Condition>
  [[nodiscard]] bool wait_until(WaitQueue& queue, Condition done, Time deadline = kForever) {
    while (!done()) {
      if (!wait(queue, deadline)) return done();
    }
    return true;
  }
};

/// Zeroed memory that the device can reach until this is destroyed. It is contiguous to the CPU;
/// on the bus, each page lies somewhere else.
class DmaMemory {
 public:
  virtual ~DmaMemory() = default;

  [[nodiscard]] virtual ByteSpan bytes() const = 0;
  /// Simulated, and aligned to the page size.
  [[nodiscard]] virtual u64 virtual_address() const = 0;
  [[nodiscard]] virtual u32 page_shift() const = 0;
  [[nodiscard]] virtual u64 bus_address(u64 offset) const = 0;
  /// Woken whenever the device writes here.
  virtual WaitQueue& written() = 0;
};

class Memory {
 public:
  virtual ~Memory() = default;

  /// `purpose` names the memory in diagnostics, and must be a literal.
  virtual std::unique_ptr<DmaMemory> allocate(u64 size, u32 page_shift,
                                              std::string_view purpose) = 0;
  /// In one piece on the bus too.
  virtual std::unique_ptr<DmaMemory> allocate_contiguous(u64 size, std::string_view purpose) = 0;

  /// For a driver whose device would not let go of an object, and so may still use its memory: what
  /// is allocated at this moment stays on the bus after its owner has freed it. A platform that
  /// never takes memory off the bus has nothing to do.
  virtual void quarantine() {}
};

/// One NIC, as the host's bus shows it.
class PciFunction {
 public:
  virtual ~PciFunction() = default;

  /// A posted write of up to 8 bytes to the BARs.
  virtual void write(u64 offset, ByteView bytes) = 0;
  /// Blocks for the round trip.
  virtual u32 read(u64 offset) = 0;

  /// `notice` is called when the MSI-X vector fires, and must not block. Null removes it.
  virtual void on_interrupt(u16 vector, std::function<void()> notice) = 0;

  /// Writes one register of a row.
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
