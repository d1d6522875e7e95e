// What each rank of a collective sends and receives, and in which order.
#pragma once

#include <vector>

#include "hal/base/types.h"

namespace qedsim::sim::collective {

enum class Op : u8 { kAllReduce, kAllGather, kReduceScatter, kAllToAll, kBroadcast };
enum class Algorithm : u8 { kRing, kHalvingDoubling, kDirect };

/// A rank's buffer has as many blocks as there are ranks. A move sends one of them to a peer, or
/// receives the peer's block of the same number.
///
/// In an all-to-all, blocks are numbered by distance: block `d` of rank `r` is first meant for rank
/// `r + d`, and at last has what came from rank `r - d`.
struct Move {
  enum class Kind : u8 {
    kSend,
    kAdd,   ///< Adds what arrives to the block.
    kCopy,  ///< Replaces the block with what arrives.
  };

  u32 step;
  Kind kind;
  u32 peer;
  u32 block;

  bool operator==(const Move&) const = default;
};

struct Schedule {
  /// In the order of their steps. Two ranks list the moves between them in the same order.
  std::vector<Move> moves;
  /// A move waits for all of the rank's earlier steps. Otherwise it waits only for the earlier
  /// moves of the same bytes.
  bool is_stepwise = false;
};

/// There are at least two ranks, and rank 0 is the root of a broadcast.
Schedule schedule_of(Op op, Algorithm algorithm, u32 ranks, u32 rank);

/// The ranks from `first` up to, but not including, `end`.
struct RankRange {
  u32 first;
  u32 end;

  [[nodiscard]] u32 size() const { return end - first; }
  [[nodiscard]] bool contains(u32 rank) const { return rank >= first && rank < end; }
};

/// The ranks whose inputs add up to a block of `rank`'s result. It is empty if the block is no part
/// of the result.
RankRange contributors_to(Op op, u32 ranks, u32 rank, u32 block);

/// The ratio of bus bandwidth to algorithm bandwidth, as nccl-tests' PERFORMANCE.md defines it.
double bus_factor(Op op, u32 ranks);

}  // namespace qedsim::sim::collective
