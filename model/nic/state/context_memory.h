#pragma once

#include <memory>
#include <new>

#include "hal/base/crc.h"
#include "model/nic/state/context_pages.h"
#include "model/nic/state/qp_context.h"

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

  Input<QpContext::Swap> swaps{this, "in_swap"};
  Output<u16> filled{this};
  Input<RegisterWrite> page_writes{this, "in_page"};
  DmaPort dma{this};

 private:
  struct Image {
    alignas(u64) Bytes<hsi::kCachedContextBytes> body;

    /// Without the usual inversions, so that it is 0 for a page that the host has just zeroed.
    [[nodiscard]] u32 checksum() const { return ~crc32_of(body, ~u32{0}); }
  };

  void step(Cycle now) override;
  void finish_fetch(const TransferDone& fetch);
  void start_swap(const QpContext::Swap& swap);

  /// On iWARP the host has one context for each QP, which has two icids.
  [[nodiscard]] std::optional<u64> address_of(u16 icid) const {
    return pages_.address_of(is_iwarp_ ? hsi::qp_index_of(icid) : icid);
  }

  bool is_iwarp_;
  ContextPages pages_{hsi::kConnectionContexts};
  std::vector<std::unique_ptr<Image>> sram_;
  /// By icid: the checksum of what was last written back. A context that comes back otherwise,
  /// because the host has changed it or put back an older copy, would break the engines'
  /// invariants.
  std::vector<u32> checksums_;

  Counter lost_{this, "lost", "Contexts that had no host page, or came back unreadable or changed"};
};

}  // namespace qedsim::nic
