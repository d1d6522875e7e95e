#pragma once

#include "model/nic/queues/dif.h"
#include "model/nic/queues/work.h"

namespace qedsim::nic {

/// How `scatter` and `gather` reach payload: by DMA, or through `dif` for a region that has it.
/// The two ways may pass each other, so the tag says what a transfer was for.
struct PayloadPort {
  explicit PayloadPort(Block* owner) : dma(owner), dif_requests(owner), dif_done(owner, "in_dif") {}

  [[nodiscard]] bool can_move(const Segments& segments) {
    return segments.count == 0 ||
           (dma.start.has_credit(segments.count) && dif_requests.has_credit(segments.count));
  }

  /// Moves the segments to or from `data`, from `offset` on. Returns their bytes.
  u32 move(DmaKind kind, const Segments& segments, const Buffer& data, u32 offset, u32 tag) {
    u32 moved = 0;
    for (const Segment& segment : segments.view()) {
      const auto transfer = [&]() -> Transfer {
        return {kind, segment.mapping, segment.address, segment.length, data, offset + moved, tag};
      };
      if (segment.dif_tid == 0) {
        dma.start.push(transfer());
      } else {
        dif_requests.push({transfer(), segment.dif_tid});
      }
      moved += segment.length;
    }
    return moved;
  }

  [[nodiscard]] bool has_done() const { return !dma.done.empty() || !dif_done.empty(); }
  TransferDone take_done() { return dif_done.empty() ? dma.done.pop() : dif_done.pop(); }

  DmaPort dma;
  Output<Dif::Request> dif_requests;
  Input<TransferDone> dif_done;
};

/// Work whose transfers are under way.
struct WorkInTransfer {
  WorkPtr work;
  u32 transfers_left = 0;
  std::optional<platform::Incident::Kind> failure;

  void count(const TransferDone& done) {
    using Kind = platform::Incident::Kind;
    --transfers_left;
    if (!done.ok) failure = done.dif_mismatch ? Kind::kDifFailed : Kind::kDmaFailed;
  }
};

}  // namespace qedsim::nic
