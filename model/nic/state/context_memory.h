#pragma once

#include <memory>
#include <new>

#include "hal/base/crc.h"
#include "model/nic/state/context_pages.h"
#include "model/nic/state/qp_context.h"
#include "model/nic/state/sparse_table.h"

namespace qedsim::nic {

/// The SRAM that holds the bodies of cached contexts, and the mover between it and host memory.
/// It touches a slot only between a swap and its fill, when no engine can hold that slot.
class ContextMemory : public Block {
 public:
  ContextMemory(const sc_core::sc_module_name& name, ClockDomain& domain, u32 slots,
                bool is_iwarp = false);

  /// For the engine that holds the slot. A context of zeros is one that does not exist.
  template <class Context>
  Context& body(u16 slot) {
    static_assert(std::is_trivially_copyable_v<Context> && sizeof(Context) <= sizeof(Image::body));
    return *std::launder(reinterpret_cast<Context*>(sram_[slot]->body.data()));
  }

  /// For the engine that holds the context. An extended one takes all of its place in host memory,
  /// and any other only `hsi::kCachedContextBytes`.
  void set_extended(u16 icid, bool is_extended) { swapped_[icid].is_extended = is_extended; }

  Input<QpContext::Swap> swaps{this, "in_swap"};
  Output<u16> filled{this};
  Input<RegisterWrite> page_writes{this, "in_page"};
  DmaPort dma{this};

 private:
  struct Image {
    alignas(u64) Bytes<hsi::kConnectionContexts.context_bytes> body;
  };

  /// What stays on chip of a context that is in host memory.
  struct Swapped {
    /// Of what was last written back. A context that comes back otherwise, because the host has
    /// changed it or put back an older copy, would break the engines' invariants.
    u32 checksum;
    bool is_extended;
  };

  /// The part of the slot that this context uses.
  ByteSpan bytes_of(u16 icid, u16 slot) {
    const ByteSpan all = sram_[slot]->body;
    return swapped_[icid].is_extended ? all : all.first(hsi::kCachedContextBytes);
  }
  void step(Cycle now) override;
  void finish_fetch(const TransferDone& fetch);
  void start_swap(const QpContext::Swap& swap);

  /// On iWARP the host has one context for each QP, which has two icids.
  [[nodiscard]] std::optional<u64> address_of(u16 icid) const {
    return pages_.address_of(is_iwarp_ ? hsi::qp_index_of(icid) : icid);
  }

  bool is_iwarp_;
  ContextPages pages_{hsi::kConnectionContexts};
  SparseTable<std::unique_ptr<Image>> sram_;
  std::vector<Swapped> swapped_;  ///< By icid.

  Counter lost_{this, "lost", "Contexts that had no host page, or came back unreadable or changed"};
};

}  // namespace qedsim::nic
