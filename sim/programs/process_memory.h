#pragma once

#include <map>

#include "sim/host/memory.h"
#include "sim/programs/audience.h"
#include "sim/programs/descriptor.h"

namespace qedsim::programs {

/// The memory of a process. Each access is a system call, so what the NIC reads is cached and what
/// it writes is gathered, for as long as all programs stand still.
class ProcessMemory {
 public:
  enum class Use : u8 { kQueue, kCompletions, kReadOnlyRegion, kRegion };

  /// `file` is the process's /proc/PID/mem. `threads` are told of DMA writes.
  ProcessMemory(sim::HostMemory& host, int pid, Descriptor file, Audience& threads)
      : host_(host), pid_(pid), file_(std::move(file)), threads_(threads) {}

  // For the kernel. Each throws a Refusal for memory that the process does not have.
  void read(u64 address, ByteSpan bytes);
  void write(u64 address, ByteView bytes);
  /// Puts the pages that the range touches on the bus.
  std::unique_ptr<platform::DmaMemory> pin(u64 address, u64 size, Use use);

  /// Must be called before any program runs.
  void settle();

 private:
  static constexpr u64 kPageBytes = 4_KiB;

  /// The NIC's way in. Memory that has been unmapped reads as zeros, and takes no writes.
  class Port final : public sim::ForeignMemory {
   public:
    Port(ProcessMemory& memory, Causes news) : memory_(memory), news_(news) {}

    void read_for_device(u64 address, ByteSpan bytes) override;
    void write_for_device(u64 address, ByteView bytes) override;

   private:
    ProcessMemory& memory_;
    Causes news_;
  };

  void write_back();
  [[nodiscard]] bool has_mapped(u64 begin, u64 end, bool writable) const;

  sim::HostMemory& host_;
  int pid_;
  Descriptor file_;
  Audience& threads_;
  Port completions_{*this, kCompletion};
  Port payload_{*this, kPayload};

  std::map<u64, Bytes<kPageBytes>> pages_read_;
  u64 unwritten_address_ = 0;
  std::vector<u8> unwritten_;
};

}  // namespace qedsim::programs
