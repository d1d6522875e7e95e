#include "sim/workloads/collective/schedule.h"

#include <bit>

namespace qedsim::sim::collective {
namespace {

/// Writes one rank's moves. Each public method adds a phase, after those that it has added before.
class Scheduler {
 public:
  Scheduler(u32 ranks, u32 rank) : ranks_(ranks), rank_(rank) {}

  /// Leaves block `r` of rank `r` with the sum of all ranks' blocks `r`.
  void reduce_scatter(Algorithm algorithm) {
    switch (algorithm) {
      case Algorithm::kRing: return pass_round_ring(1, kAdd);
      case Algorithm::kHalvingDoubling: return halve();
      case Algorithm::kDirect:
        for (u32 distance = 1; distance < ranks_; ++distance) {
          add(kSend, ahead(distance), ahead(distance));
          add(kAdd, behind(distance), rank_);
        }
        ++step_;
    }
  }

  /// Copies block `r` of rank `r` to all ranks.
  void all_gather(Algorithm algorithm) {
    if (algorithm == Algorithm::kRing) return pass_round_ring(0, kCopy);
    // The others are a reduce-scatter run backwards.
    Scheduler forwards(ranks_, rank_);
    forwards.reduce_scatter(algorithm);
    step_ += forwards.step_;
    for (std::size_t i = forwards.moves_.size(); i-- != 0;) {
      const Move& move = forwards.moves_[i];
      moves_.push_back(
          {step_ - 1 - move.step, move.kind == kSend ? kCopy : kSend, move.peer, move.block});
    }
  }

  void all_to_all(Algorithm algorithm) {
    if (algorithm == Algorithm::kHalvingDoubling) return forward_by_bits();
    for (u32 distance = 1; distance < ranks_; ++distance) {
      shift(distance, distance);
      if (algorithm == Algorithm::kRing) ++step_;
    }
  }

  void broadcast(Algorithm algorithm) {
    switch (algorithm) {
      case Algorithm::kRing:
        for (; step_ + 1 < ranks_; ++step_) hand_over(step_, step_ + 1, {0, ranks_});
        return;
      case Algorithm::kHalvingDoubling: scatter(); return all_gather(algorithm);
      case Algorithm::kDirect:
        for (u32 peer = 1; peer < ranks_; ++peer) hand_over(0, peer, {0, ranks_});
    }
  }

  std::vector<Move> take_moves() { return std::move(moves_); }

 private:
  using enum Move::Kind;

  [[nodiscard]] u32 ahead(u32 distance) const { return (rank_ + distance) % ranks_; }
  [[nodiscard]] u32 behind(u32 distance) const { return (rank_ + ranks_ - distance) % ranks_; }

  void add(Move::Kind kind, u32 peer, u32 block) { moves_.push_back({step_, kind, peer, block}); }
  void add(Move::Kind kind, u32 peer, RankRange blocks) {
    for (u32 block = blocks.first; block < blocks.end; ++block) add(kind, peer, block);
  }
  /// Adds this rank's part, if it has one, in copying blocks from one rank to another.
  void hand_over(u32 from, u32 to, RankRange blocks) {
    if (rank_ == from) add(kSend, to, blocks);
    if (rank_ == to) add(kCopy, from, blocks);
  }
  /// Every rank passes the block on to the rank that is `distance` ahead.
  void shift(u32 block, u32 distance) {
    add(kSend, ahead(distance), block);
    add(kCopy, behind(distance), block);
  }

  /// A rank first sends the block of the rank that is `lag` behind it, and then in each step the
  /// block that it has received in the step before.
  void pass_round_ring(u32 lag, Move::Kind receive) {
    for (u32 i = 0; i + 1 < ranks_; ++i, ++step_) {
      add(kSend, ahead(1), behind(lag + i));
      add(receive, behind(1), behind(lag + i + 1));
    }
  }

  /// Splits the ranks into a lower and an upper half, and then the half that has this rank, until
  /// it is alone. Each split is a step. Of an odd number, the upper half has one more.
  template <class Visitor>
  void for_each_split(const Visitor& visit) {
    const u32 last_step = step_ + static_cast<u32>(std::bit_width(ranks_ - 1));
    for (RankRange group{0, ranks_}; group.size() > 1; ++step_) {
      const u32 middle = group.first + group.size() / 2;
      const RankRange lower{group.first, middle};
      const RankRange upper{middle, group.end};
      visit(lower, upper);
      group = lower.contains(rank_) ? lower : upper;
    }
    step_ = last_step;
  }

  /// Each rank gives the other half's blocks to the rank that has its own position there. A rank
  /// that is left over gives them to the first.
  void halve() {
    for_each_split([this](RankRange lower, RankRange upper) {
      const RankRange own = lower.contains(rank_) ? lower : upper;
      const RankRange other = lower.contains(rank_) ? upper : lower;
      const u32 position = rank_ - own.first;
      add(kSend, other.first + position % other.size(), other);
      for (u32 peer = other.first + position; peer < other.end; peer += own.size()) {
        add(kAdd, peer, own);
      }
    });
  }

  /// Copies block `r` of rank 0 to rank `r`, down a binomial tree.
  void scatter() {
    for_each_split(
        [this](RankRange lower, RankRange upper) { hand_over(lower.first, upper.first, upper); });
  }

  /// Bruck's all-to-all: a block makes one hop for each bit of its distance.
  void forward_by_bits() {
    for (u32 hop = 1; hop < ranks_; hop *= 2, ++step_) {
      for (u32 distance = hop; distance < ranks_; ++distance) {
        if ((distance & hop) != 0) shift(distance, hop);
      }
    }
  }

  u32 ranks_;
  u32 rank_;
  u32 step_ = 0;
  std::vector<Move> moves_;
};

}  // namespace

Schedule schedule_of(Op op, Algorithm algorithm, u32 ranks, u32 rank) {
  Scheduler scheduler(ranks, rank);
  if (op == Op::kAllReduce || op == Op::kReduceScatter) scheduler.reduce_scatter(algorithm);
  if (op == Op::kAllReduce || op == Op::kAllGather) scheduler.all_gather(algorithm);
  if (op == Op::kAllToAll) scheduler.all_to_all(algorithm);
  if (op == Op::kBroadcast) scheduler.broadcast(algorithm);
  return {scheduler.take_moves(), op == Op::kAllToAll && algorithm == Algorithm::kRing};
}

RankRange contributors_to(Op op, u32 ranks, u32 rank, u32 block) {
  const auto only = [](u32 one) { return RankRange{one, one + 1}; };
  switch (op) {
    case Op::kAllReduce: return {0, ranks};
    case Op::kReduceScatter: return {0, block == rank ? ranks : 0};
    case Op::kAllGather: return only(block);
    case Op::kAllToAll: return only((rank + ranks - block) % ranks);
    case Op::kBroadcast: break;
  }
  return only(0);
}

double bus_factor(Op op, u32 ranks) {
  if (op == Op::kBroadcast) return 1;
  return (op == Op::kAllReduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace qedsim::sim::collective
