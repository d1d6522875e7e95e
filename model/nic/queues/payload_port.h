// What `scatter` and `gather` share: their way to payload, and their record of failed transfers.
#pragma once

#include <unordered_map>

#include "model/nic/queues/dif.h"
#include "model/nic/queues/operations.h"

namespace qedsim::nic {

/// Reaches payload by DMA, or through `dif` for a region that has it. The two ways may pass each
/// other, so the tag says what a transfer was for.
struct PayloadPort {
  explicit PayloadPort(Block* owner) : dma(owner), dif_requests(owner), dif_done(owner, "in_dif") {}

  [[nodiscard]] bool can_move(u32 segments) {
    return segments == 0 || (dma.start.has_credit(segments) && dif_requests.has_credit(segments));
  }

  /// Moves the segments to or from `data`, from `offset` on. Returns their bytes.
  u32 move(DmaKind kind, std::span<const Segment> segments, const Buffer& data, u32 offset,
           u32 tag) {
    u32 moved = 0;
    for (const Segment& segment : segments) {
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

  /// Calls `handle` with the next transfer that has ended, if there is one.
  void take_done(const auto& handle) {
    Input<TransferDone>& port = dif_done.empty() ? dma.done : dif_done;
    if (port.empty()) return;
    handle(port.front());
    port.front().data = {};
    port.drop_front();
  }

  DmaPort dma;
  Output<Dif::Request> dif_requests;
  Input<TransferDone> dif_done;
};

/// The transfers of one operation.
struct Transfers {
  u32 left = 0;
  std::optional<platform::Incident::Kind> failure;

  void count(const TransferDone& done) {
    using Kind = platform::Incident::Kind;
    --left;
    if (!done.ok) failure = done.dif_mismatch ? Kind::kDifFailed : Kind::kDmaFailed;
  }
  [[nodiscard]] platform::Incident incident(const Origin& origin) const {
    return {*failure, origin.icid, origin.generation, hsi::AsyncEvent::kQpCatastrophic,
            origin.request};
  }
};

/// The queues for which a transfer has failed. No later ACK or CQE of theirs may report success.
class FailedQueues {
 public:
  struct Failure {
    Origin origin;
    bool has_cqe = false;  ///< A CQE has reported it.
  };

  [[nodiscard]] Failure* find(const Origin& origin) {
    if (failures_.empty()) return nullptr;
    const auto found = failures_.find(origin.icid);
    const bool has_failed =
        found != failures_.end() && found->second.origin.generation == origin.generation;
    return has_failed ? &found->second : nullptr;
  }
  /// Returns whether this is the queue's first failure.
  [[gnu::cold, gnu::noinline]] bool add(const Origin& origin) {
    if (find(origin) != nullptr) return false;
    failures_[origin.icid] = {origin};
    return true;
  }

 private:
  std::unordered_map<u16, Failure> failures_;
};

}  // namespace qedsim::nic
