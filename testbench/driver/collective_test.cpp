// The schedules of collectives, and the ranks that follow them, with queues in place of QPs.
#include <gmock/gmock.h>

#include <deque>
#include <functional>
#include <map>

#include "sim/workloads/collective/rank.h"

namespace qedsim::sim::collective {
namespace {

using enum Op;
using enum Algorithm;
using enum Move::Kind;
using testing::ElementsAre;
using Message = std::vector<u8>;

TEST(CollectiveSchedule, ARingPassesOnWhatItHasJustReceived) {
  EXPECT_THAT(schedule_of(kAllReduce, kRing, 3, 1).moves,
              ElementsAre(Move{0, kSend, 2, 0}, Move{0, kAdd, 0, 2}, Move{1, kSend, 2, 2},
                          Move{1, kAdd, 0, 1}, Move{2, kSend, 2, 1}, Move{2, kCopy, 0, 0},
                          Move{3, kSend, 2, 0}, Move{3, kCopy, 0, 2}));
}

TEST(CollectiveSchedule, HalvingHalvesTheDistanceAndTheBlocks) {
  EXPECT_THAT(schedule_of(kReduceScatter, kHalvingDoubling, 4, 1).moves,
              ElementsAre(Move{0, kSend, 3, 2}, Move{0, kSend, 3, 3}, Move{0, kAdd, 3, 0},
                          Move{0, kAdd, 3, 1}, Move{1, kSend, 0, 0}, Move{1, kAdd, 0, 1}));
}

struct Cost {
  Op op;
  Algorithm algorithm;
  u32 steps;
  u32 blocks_sent;  ///< By rank 0.
};

TEST(CollectiveSchedule, SixteenRanksTakeTheStepsAndBlocksOfTheTextbook) {
  constexpr Cost kCosts[] = {{kAllReduce, kRing, 30, 30},
                             {kAllReduce, kHalvingDoubling, 8, 30},
                             {kAllReduce, kDirect, 2, 30},
                             {kAllGather, kRing, 15, 15},
                             {kAllGather, kHalvingDoubling, 4, 15},
                             {kAllGather, kDirect, 1, 15},
                             {kReduceScatter, kRing, 15, 15},
                             {kReduceScatter, kHalvingDoubling, 4, 15},
                             {kReduceScatter, kDirect, 1, 15},
                             {kAllToAll, kRing, 15, 15},
                             {kAllToAll, kHalvingDoubling, 4, 4 * 8},
                             {kAllToAll, kDirect, 1, 15},
                             {kBroadcast, kRing, 1, 16},
                             {kBroadcast, kHalvingDoubling, 8, 30},
                             {kBroadcast, kDirect, 1, 15 * 16}};
  for (const Cost& cost : kCosts) {
    SCOPED_TRACE(&cost - kCosts);
    const std::vector<Move> moves = schedule_of(cost.op, cost.algorithm, 16, 0).moves;
    EXPECT_EQ(moves.back().step + 1, cost.steps);
    EXPECT_EQ(std::ranges::count(moves, kSend, &Move::kind), cost.blocks_sent);
  }
}

/// All ranks of a collective. A queue holds one message, which is the worst case for a deadlock.
class Cluster {
 public:
  /// Is given each message that is sent, with its number.
  using Tamper = std::function<void(u64 number, Message&)>;

  explicit Cluster(const Shape& shape) {
    for (u32 rank = 0; rank < shape.ranks; ++rank) ranks_.emplace_back(shape, rank, Random(1, "a"));
  }

  /// Runs one collective. Returns whether all ranks have finished it.
  bool run(const Tamper& tamper = [](u64, Message&) {}) {
    for (Rank& rank : ranks_) rank.begin();
    for (bool has_moved = true; std::exchange(has_moved, false);) {
      for (u32 rank = 0; rank < ranks_.size(); ++rank) {
        for (u32 stream = 0; stream < ranks_[rank].streams().size(); ++stream) {
          has_moved |= move(rank, stream, tamper);
        }
      }
    }
    return in_flight_.empty() && std::ranges::all_of(ranks_, &Rank::is_done);
  }

  [[nodiscard]] u64 messages() const { return messages_; }
  [[nodiscard]] u64 wrong_bytes() const {
    u64 sum = 0;
    for (const Rank& rank : ranks_) sum += rank.mismatches().bytes;
    return sum;
  }

 private:
  bool move(u32 number, u32 stream, const Tamper& tamper) {
    Rank& rank = ranks_[number];
    const auto [peer, is_outgoing, messages] = rank.streams()[stream];
    const auto ends = is_outgoing ? std::pair(number, peer) : std::pair(peer, number);
    if (in_flight_.contains(ends) == is_outgoing) return false;
    const std::optional<u32> length = rank.ready_length(stream);
    if (!length) return false;
    if (is_outgoing) {
      Message& message = in_flight_[ends] = Message(*length);
      rank.send(stream, message);
      tamper(messages_++, message);
    } else {
      Message message = in_flight_.extract(ends).mapped();
      EXPECT_EQ(message.size(), *length);
      message.resize(*length);
      rank.receive(stream, message);
    }
    return true;
  }

  std::deque<Rank> ranks_;
  std::map<std::pair<u32, u32>, Message> in_flight_;
  u64 messages_ = 0;
};

class EachCollective : public testing::TestWithParam<std::tuple<Op, Algorithm>> {
 protected:
  static Shape shape(u32 ranks, u64 bytes) {
    return {std::get<Op>(GetParam()), std::get<Algorithm>(GetParam()), ranks, bytes, 64};
  }
};

TEST_P(EachCollective, EndsWithTheRightResultOnAnyRanksAndSize) {
  for (const u32 ranks : {2U, 3U, 4U, 5U, 6U, 7U, 8U, 11U, 13U}) {
    for (const u64 bytes : {1U, 20U, 64 * ranks, 64 * ranks + 1, 1003U}) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks, " << bytes << " bytes");
      Cluster cluster(shape(ranks, bytes));
      EXPECT_TRUE(cluster.run() && cluster.run());
      EXPECT_EQ(cluster.wrong_bytes(), 0);
    }
  }
}

TEST_P(EachCollective, FindsAWrongBitOrAMisplacedChunkInAnyMessage) {
  const Shape three = shape(3, 3 * 2 * 64);
  Cluster clean(three);
  std::vector<Message> sent;
  ASSERT_TRUE(clean.run([&](u64, const Message& message) { sent.push_back(message); }));
  ASSERT_GE(sent.size(), 12);

  for (u64 victim = 0; victim < sent.size(); ++victim) {
    const Message& other =
        *std::ranges::find_if(sent, [&](auto& one) { return one != sent[victim]; });
    Message flipped = sent[victim];
    flipped[victim % 64] ^= 0x10;
    for (const Message& replacement : {other, flipped}) {
      Cluster cluster(three);
      EXPECT_TRUE(cluster.run([&](u64 number, Message& message) {
        if (number == victim) message = replacement;
      }));
      EXPECT_GT(cluster.wrong_bytes(), 0) << "message " << victim;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Collective, EachCollective,
                         testing::Combine(testing::Values(kAllReduce, kAllGather, kReduceScatter,
                                                          kAllToAll, kBroadcast),
                                          testing::Values(kRing, kHalvingDoubling, kDirect)));

TEST(CollectiveRank, TheBytesOfTheCollectiveBeforeAreWrong) {
  Cluster cluster({kAllGather, kDirect, 2, 16, 64});
  Message first;
  const auto repeat_first = [&](u64 number, Message& message) {
    if (number == 0) first = message;
    if (number == 2) message = first;
  };
  ASSERT_TRUE(cluster.run(repeat_first) && cluster.run(repeat_first));
  EXPECT_GT(cluster.wrong_bytes(), 0);
}

TEST(CollectiveRank, SmallBlocksOfOneStepShareAMessage) {
  Cluster cluster({kAllReduce, kHalvingDoubling, 8, 64, 64});
  ASSERT_TRUE(cluster.run());
  EXPECT_EQ(cluster.messages(), 8 * 2 * 3);
}

}  // namespace
}  // namespace qedsim::sim::collective
