#pragma once

#include <list>

#include "sim/drivers/verbs/datagram_qp.h"
#include "sim/drivers/verbs/memory_region.h"
#include "sim/host/host.h"
#include "sim/workloads/halves/messages.h"
#include "sim/workloads/halves/slot_memory.h"
#include "sim/workloads/payload.h"
#include "sim/workloads/stage_clock.h"

namespace qedsim::sim {

/// The verbs objects of one half: a protection domain, a memory region that is divided into equal
/// buffers called slots, one CQ, and the QPs that use it. Creating and destroying them blocks, and
/// creating them may throw a verbs::Error.
class Endpoint {
 public:
  struct Options {
    u64 slots;
    u64 slot_bytes;
    /// Room behind the slots, for the word of atomics or for the headers of datagrams.
    u64 spare_bytes = 0;
    /// The peers' rights, and where in the first page the region starts.
    verbs::RegionOptions region;
    u32 cq_entries;
    /// Keeps the slots in a SlotMemory, which `landed_after` and `release` need. There can then be
    /// no spare bytes, and no UD QP, whose driver copies the bytes itself.
    bool has_slot_memory = false;
  };

  Endpoint(Adapter& adapter, const Options& options);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  /// `clock`, unless it is null, is told where the QP's requests are.
  verbs::QueuePair& add_qp(const verbs::QpOptions& options, StageClock* clock = nullptr);
  verbs::DatagramQp& add_datagram_qp(const verbs::DatagramOptions& options);
  verbs::SharedReceiveQueue& add_srq(u32 depth) { return srq_.emplace(domain_, depth); }
  verbs::FastRegion& add_fast_region() { return fast_regions_.emplace_back(domain_); }

  verbs::CompletionQueue& cq() { return cq_; }
  platform::DmaMemory& memory() { return *memory_; }

  /// Puts a message into a slot.
  void fill(u64 slot, const Payload& payload, u64 flow, u64 message);
  /// Whether the slot is known to start with that message. If it is not, `bytes` will tell.
  [[nodiscard]] bool holds(u64 slot, const Payload& payload, u64 flow, u64 message) const;
  /// The first `length` bytes of a slot, for the CPU. Unlike the two above, this makes them exist.
  ByteSpan bytes(u64 slot, u32 length) {
    if (slots_) return slots_->bytes_of(slot).first(length);
    return region_.bytes().subspan(slot * options_.slot_bytes, length);
  }
  /// The same bytes, for a work request.
  [[nodiscard]] hsi::Sge sge(u64 slot, u32 length) const {
    return region_.slice(slot * options_.slot_bytes, length);
  }
  [[nodiscard]] ByteView spare_bytes() const { return region_.bytes().last(options_.spare_bytes); }
  [[nodiscard]] hsi::Sge spare_sge(u32 length) const { return sge(options_.slots, length); }
  /// For a peer that is to use the slots from `first_slot` on.
  [[nodiscard]] RemoteBuffers remote_buffers(u64 first_slot) const {
    return {sge(first_slot, 0).address, spare_sge(0).address, region_.key()};
  }

  /// How long after `time` the NIC last wrote to the slot. It is negative if that was before.
  [[nodiscard]] Time landed_after(u64 slot, Time time) const {
    return slots_->last_written(slot) - time;
  }
  /// See `SlotMemory::on_write`.
  void on_write(std::function<void(u64, u64)> landed) { slots_->on_write(std::move(landed)); }
  /// The slot's bytes are not needed any more.
  void release(u64 slot) { slots_->release(slot); }

 private:
  Adapter& adapter_;
  Options options_;
  verbs::UserContext user_;
  verbs::ProtectionDomain domain_{user_};
  std::unique_ptr<platform::DmaMemory> memory_;
  std::unique_ptr<SlotMemory> slots_;
  verbs::MemoryRegion region_;
  verbs::CompletionQueue cq_;
  std::optional<verbs::SharedReceiveQueue> srq_;
  std::list<verbs::FastRegion> fast_regions_;
  std::vector<std::unique_ptr<verbs::AnyQp>> qps_;
};

}  // namespace qedsim::sim
