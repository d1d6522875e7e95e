#pragma once

#include <optional>

#include "sim/host/memory.h"
#include "sim/linux/shared_memory.h"

namespace qedsim::uml {

/// A guest's RAM, which is also its host's memory. There is no IOMMU, so a bus address is a
/// physical address. The kernel does not share the first megabytes, which hold its own image.
class GuestMemory {
 public:
  explicit GuestMemory(sim::HostMemory& host_memory) : host_memory_(host_memory) {}

  /// Each device announces the same memory, so only the first call has an effect.
  void map(const Descriptor& file, u64 file_offset, u64 address, u64 size);
  /// Throws a GuestFailure unless all the bytes are in RAM.
  [[nodiscard]] ByteSpan at(u64 address, u64 size) const;

 private:
  sim::HostMemory& host_memory_;
  std::optional<SharedMemory> mapping_;
  std::unique_ptr<platform::DmaMemory> on_bus_;
  u64 address_ = 0;
};

}  // namespace qedsim::uml
