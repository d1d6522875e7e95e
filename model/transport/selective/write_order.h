#pragma once

#include <array>

#include "hal/hsi/wqe.h"
#include "hal/wire/roce/operation.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

/// Whether two lists of buffers have an address in common. Keys are not compared, since two keys
/// can stand for the same memory.
bool overlap(const hsi::SgeList& one, const hsi::SgeList& other);

/// Keeps a late packet from overwriting the data of a later request. The responder cannot know
/// where a missing packet belongs, so the requester gives each request a barrier: a PSN that the
/// responder must have reached before it places any of the request's payload.
///
/// It remembers only a few extents of what was written, so a barrier may be later than it need be.
class WriteOrder {
 public:
  static WriteOrder starting_at(Psn first);

  /// The barrier of the request that starts at `first`. For any but the newest it is an upper
  /// bound.
  [[nodiscard]] Psn barrier_for(Psn first) const {
    return first.precedes(barrier_) ? first : barrier_;
  }

  /// A new request takes the PSNs from `first` up to `end`. `range` has meaning only for a WRITE.
  void on_request(wire::OperationTraits traits, const wire::Reth& range, Psn first, Psn end);
  /// The responder has executed all before this PSN.
  void on_progress(Psn executed);

 private:
  /// WRITEs to rising addresses, of which the last ends before PSN `end`.
  struct Extent {
    u64 address;
    u32 length;
    Psn end;
  };

  /// An extent stops growing at this many PSNs, so that those of a whole window fit.
  static constexpr u32 kExtentPsns = 512;

  void on_write(const wire::Reth& range, Psn first, Psn end);
  void raise_barrier(Psn psn);

  std::array<Extent, 5> extents_;  ///< Oldest first. All end after the barrier.
  Psn barrier_;
  Psn newest_extent_start_;
  u32 key_;  ///< Of all extents.
  u8 count_;
  bool blocks_next_;  ///< The next request must not be placed before the newest is executed.
};

}  // namespace qedsim::transport
