#pragma once

#include <map>

#include "hal/platform/host.h"

namespace qedsim::sim {

/// Memory whose bytes are stored outside a HostMemory, such as in a program's process.
class ForeignMemory {
 public:
  virtual ~ForeignMemory() = default;

  /// Returns false if the bytes are lost, and the read then fails.
  virtual bool read_for_device(u64 address, ByteSpan bytes) = 0;
  virtual void write_for_device(u64 address, ByteView bytes) = 0;
};

/// A host's memory. Only allocated memory exists, and its pages are scattered over the bus address
/// space, so that a wrong page walk finds the wrong data or none. A freed bus address is never
/// reused.
class HostMemory final : public platform::Memory {
 public:
  // Values of `purpose` for memory that belongs to a workload, and not to a built-in driver.
  /// Payload buffers. The NIC may access them only through a memory region.
  static constexpr std::string_view kApplicationBuffer = "workload buffer";
  /// The rings and tables of a user's driver.
  static constexpr std::string_view kDriverMemory = "coherent memory";

  /// The allocation and offset to which a bus address maps.
  struct Place {
    platform::DmaMemory* memory = nullptr;  ///< Null if the address is not mapped.
    u64 offset = 0;
    bool is_application_buffer = false;
  };

  explicit HostMemory(platform::Cpu& cpu) : cpu_(cpu) {}

  std::unique_ptr<platform::DmaMemory> allocate(u64 size, u32 page_shift,
                                                std::string_view purpose) override;
  std::unique_ptr<platform::DmaMemory> allocate_contiguous(u64 size,
                                                           std::string_view purpose) override;
  void quarantine() override { quarantined_below_ = next_virtual_address_; }

  /// Maps whole pages of `owner`, from its address 0, for DMA. The result's `bytes()` is empty, and
  /// the result must not outlive `owner`.
  std::unique_ptr<platform::DmaMemory> pin(ForeignMemory& owner, u64 size,
                                           std::string_view purpose);
  /// Puts a guest's RAM on the bus, in one piece from `bus_address`. A host can have one such
  /// piece. The result must not outlive `bytes`.
  std::unique_ptr<platform::DmaMemory> map_physical(u64 bus_address, ByteSpan bytes);
  /// Forwards the device's accesses to `memory` to `owner`, which receives offsets in `memory` as
  /// addresses. `memory` must come from `allocate`.
  static void redirect(platform::DmaMemory& memory, ForeignMemory& owner);

  /// Translates a bus address. The result's `memory` is null unless all `length` bytes lie in one
  /// page of one live allocation.
  [[nodiscard]] Place place_of(u64 bus_address, std::size_t length) const;

  // A device's DMA. `place` must come from `place_of` with the same length, and must be mapped.
  [[nodiscard]] static bool read(const Place& place, ByteSpan bytes);
  void write(const Place& place, ByteView bytes);
  // The copies that `read` and `write` make. Each also prefetches the next bytes of `buffer`.
  static void copy_out(ByteView buffer, u64 offset, ByteSpan bytes);
  static void copy_in(ByteSpan buffer, u64 offset, ByteView bytes);

  /// Returns the bytes from the address to the end of its page or allocation. They are empty if the
  /// address is not mapped.
  [[nodiscard]] ByteView view(u64 bus_address) const;

  /// The live allocations that were made for `purpose`, oldest first.
  [[nodiscard]] std::vector<platform::DmaMemory*> find(std::string_view purpose) const;

 private:
  class Allocation;

  /// Each page size has its own zone: a range of 2^kZoneShift bus addresses.
  static constexpr u32 kZoneShift = 52;
  static constexpr u32 kLargestPageShift = 40;

  /// Where an allocation lies on the bus.
  struct Extent {
    Allocation* owner = nullptr;
    u64 page_shift = 0;
    u64 first_page = 0;
    u64 size = 0;
  };

  /// A guest's RAM. It lies in zone 0, which no page size has.
  Allocation* physical_ = nullptr;
  /// The payload buffers that were found last, the later one first. Nearly all DMA goes to them,
  /// and in a large fabric each step through `zones_` is a miss in the CPU's cache.
  mutable std::array<Extent, 2> recent_;
  platform::Cpu& cpu_;
  /// For each page size, the owner of each page in the order of allocation.
  std::array<std::vector<Allocation*>, kLargestPageShift + 1> zones_;
  std::map<u64, Allocation*> by_virtual_address_;
  u64 next_virtual_address_ = 0x7f00'0000'0000;
  /// Allocations below this virtual address stay mapped after they are freed.
  u64 quarantined_below_ = 0;
  /// The pages of quarantined allocations that their owners have freed.
  std::vector<std::unique_ptr<platform::DmaMemory>> quarantined_;
};

}  // namespace qedsim::sim
