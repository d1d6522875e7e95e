#pragma once

#include <map>

#include "hal/platform/host.h"

namespace qedsim::sim {

/// Memory whose bytes are kept elsewhere than in a HostMemory, such as a program's.
class ForeignMemory {
 public:
  virtual ~ForeignMemory() = default;

  virtual void read_for_device(u64 address, ByteSpan bytes) = 0;
  virtual void write_for_device(u64 address, ByteView bytes) = 0;
};

/// A host's memory. Only what has been allocated exists, and its pages are scattered over the bus,
/// so that a wrong page walk finds the wrong data or none. A freed bus address is never used again.
class HostMemory final : public platform::Memory {
 public:
  // The purposes of memory that belongs to a workload, and not to a driver of ours.
  /// For payload. The NIC may touch it only through a region.
  static constexpr std::string_view kApplicationBuffer = "workload buffer";
  /// For the rings and tables of a user's driver.
  static constexpr std::string_view kDriverMemory = "coherent memory";

  /// Where bytes on the bus are, to the CPU.
  struct Place {
    platform::DmaMemory* memory = nullptr;  ///< Null if they are nowhere.
    u64 offset = 0;
    bool is_application_buffer = false;
  };

  explicit HostMemory(platform::Cpu& cpu) : cpu_(cpu) {}

  std::unique_ptr<platform::DmaMemory> allocate(u64 size, u32 page_shift,
                                                std::string_view purpose) override;
  std::unique_ptr<platform::DmaMemory> allocate_contiguous(u64 size,
                                                           std::string_view purpose) override;
  void quarantine() override { quarantined_below_ = next_virtual_address_; }

  /// Puts whole pages of `owner` on the bus. The result has no `bytes`, and must not outlive
  /// `owner`.
  std::unique_ptr<platform::DmaMemory> pin(ForeignMemory& owner, u64 address, u64 size,
                                           std::string_view purpose);
  /// Passes the device's accesses to `memory`, which `allocate` has returned, on to `owner`. Their
  /// addresses are offsets in `memory`.
  static void redirect(platform::DmaMemory& memory, ForeignMemory& owner);

  /// Nowhere, unless all the bytes lie in one page of one live allocation.
  [[nodiscard]] Place place_of(u64 bus_address, std::size_t length) const;

  // What a device does, at the place of as many bytes. There must be memory.
  static void read(const Place& place, ByteSpan bytes);
  void write(const Place& place, ByteView bytes);
  // The copies that those two make. Each also prefetches the bytes that follow in `buffer`.
  static void copy_out(ByteView buffer, u64 offset, ByteSpan bytes);
  static void copy_in(ByteSpan buffer, u64 offset, ByteView bytes);

  /// From the address to the end of its page or allocation; empty if there is no memory.
  [[nodiscard]] ByteView view(u64 bus_address) const;

  /// The live allocations that were made for `purpose`, oldest first.
  [[nodiscard]] std::vector<platform::DmaMemory*> find(std::string_view purpose) const;

 private:
  class Allocation;

  /// Pages of each size have a zone of the bus to themselves.
  static constexpr u32 kZoneShift = 52;
  static constexpr u32 kLargestPageShift = 40;

  platform::Cpu& cpu_;
  /// For each page size, the owner of each page in the order of allocation.
  std::array<std::vector<Allocation*>, kLargestPageShift + 1> zones_;
  std::map<u64, Allocation*> by_virtual_address_;
  u64 next_virtual_address_ = 0x7f00'0000'0000;
  u64 quarantined_below_ = 0;  ///< A virtual address.
  /// Each stands on the bus in the place of an allocation that was freed in quarantine.
  std::vector<std::unique_ptr<platform::DmaMemory>> remains_;
};

}  // namespace qedsim::sim
