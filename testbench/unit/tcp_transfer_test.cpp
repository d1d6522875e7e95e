// Windows, ACKs and recovery.
#include <set>

#include "testbench/unit/support.h"
#include "testbench/unit/tcp_rig.h"

namespace qedsim::transport {
namespace {

class TcpTransfer : public testing::Test, public TcpPair {
 protected:
  /// Loses these of the segments with data, counted from 1.
  void lose(const std::set<int>& numbers) {
    network = [numbers, count = 0](const End&, const wire::TcpSegment& segment) mutable {
      const bool is_lost = !segment.payload.empty() && numbers.contains(++count);
      return std::vector<Time>(is_lost ? 0 : 1, kDelay);
    };
  }
};

TEST(TcpRto, FollowsRfc6298) {
  RtoEstimator estimator({.min_rto = 1ms, .max_rto = 100ms});
  EXPECT_EQ(estimator.rto(), 1s);
  estimator.sample(8ms);
  EXPECT_EQ(estimator.rto(), 8ms + 4 * 4ms);
  estimator.sample(16ms);
  EXPECT_EQ(estimator.rto(), 9ms + 4 * 5ms);
  estimator.back_off();
  EXPECT_EQ(estimator.rto(), 58ms);
  estimator.back_off();
  EXPECT_EQ(estimator.rto(), 100ms);
  for (int i = 0; i < 100; ++i) estimator.sample(10us);
  EXPECT_EQ(estimator.rto(), 1ms);
}

TEST_F(TcpTransfer, SlowStartDoublesEachRoundTrip) {
  a.settings.initial_window = 4;
  establish();
  write(a, 100'000);
  std::vector<std::size_t> rounds;
  for (int round = 0; round < 4; ++round) {
    run(round == 0 ? kDelay : 2 * kDelay);
    rounds.push_back(std::exchange(a.sent, {}).size());
  }
  EXPECT_THAT(rounds, testing::ElementsAre(4, 8, 16, 32));
}

TEST_F(TcpTransfer, EverySecondSegmentIsAcknowledgedAndALoneOneLater) {
  establish();
  const Time start = now;
  write(a, 5000);
  run(1s);
  std::vector<std::pair<Time, u32>> acks;
  for (const auto& [time, frame] : b.sent) {
    acks.emplace_back(time - start, segment_in(frame).header.acknowledgment);
  }
  EXPECT_EQ(acks, (decltype(acks){{5us, 2001}, {5us, 4001}, {105us, 5001}}));
}

TEST_F(TcpTransfer, WithoutDelayEverySegmentIsAcknowledged) {
  b.settings.ack_delay = {};
  establish();
  write(a, 5000);
  run(kDelay);
  EXPECT_EQ(b.sent.size(), 5);
}

TEST_F(TcpTransfer, ThreeLossesInOneWindowCostOneRecoveryAndNoTimeout) {
  establish();
  lose({1, 4, 6});
  write(a, 10'000);
  run(9 * kDelay);
  EXPECT_EQ(b.received, a.written);
  EXPECT_EQ(*a.counters.fast_retransmits, 1);
  EXPECT_EQ(*a.counters.retransmits, 3);
  EXPECT_EQ(a->congestion_window(), 5000);
}

TEST_F(TcpTransfer, LimitedTransmitRecoversInAWindowOfThree) {
  a.settings.initial_window = 3;
  establish();
  lose({1});
  write(a, 10'000);
  run(500us);
  EXPECT_EQ(b.received, a.written);
  EXPECT_EQ(*a.counters.timeouts, 0);
}

TEST_F(TcpTransfer, LostTailWaitsForTheLeastRtoAndRestartsFromOneSegment) {
  establish();
  lose({1, 2});
  write(a, 2000);
  run(1ms - 1ns);
  EXPECT_EQ(a.sent.size(), 2);
  run(1ns);
  EXPECT_EQ(a.sent.size(), 3);
  EXPECT_EQ(a->congestion_window(), 1000);
  run(1ms);
  EXPECT_EQ(b.received, a.written);
}

TEST_F(TcpTransfer, SilentPeerIsGivenUpAfterTheRetries) {
  a.settings.retries = 2;
  establish();
  lose({1, 2, 3});
  write(a, 1);
  run(1ms + 2ms + 4ms - 1ns);
  EXPECT_EQ(a->failure(), TcpFailure::kNone);
  run(1ms);
  EXPECT_EQ(a->failure(), TcpFailure::kTimedOut);
}

TEST_F(TcpTransfer, ClosedWindowIsProbedForEverAndSurvivesALostUpdate) {
  a.settings.retries = 2;
  b.settings.receive_window = 4000;
  b.reads = false;
  establish();
  write(a, 10'000);
  run(1s);
  EXPECT_EQ(b->readable(), 4000);
  EXPECT_EQ(*a.counters.probes, 9);  // After 1, 3, 7 and so on to 511 ms.

  network = [](const End&, const wire::TcpSegment&) { return std::vector<Time>{}; };
  b.reads = true;
  run(1ms);
  network = nullptr;
  run(30ms);
  EXPECT_EQ(b.received, a.written);
  EXPECT_EQ(*a.counters.retransmits, 0);
}

TEST_F(TcpTransfer, WindowDoesNotOpenByDribs) {
  b.settings.receive_window = 4000;
  b.reads = false;
  establish();
  write(a, 10'000);
  run(100us);
  b->read(999);
  EXPECT_FALSE(b->has_output());
  b->read(1);
  EXPECT_EQ(segment_in(b->take_output(now)).header.window, 1000);
}

TEST_F(TcpTransfer, SegmentsBeyondTheOutOfOrderBuffersAreSentAgain) {
  b.settings.out_of_order_buffers = 2;
  establish();
  lose({1});
  write(a, 6000);
  run(1s);
  EXPECT_EQ(*b.counters.out_of_order, 2);
  EXPECT_EQ(*b.counters.out_of_order_overflows, 3);
  EXPECT_EQ(b.received, a.written);
}

TEST_F(TcpTransfer, SegmentsHoldWholeRecordsAlsoWhenSentAgain) {
  a.settings.keeps_records = true;
  establish();
  lose({1});
  for (const std::size_t size : {400UL, 400UL, 400UL, 1000UL, 1500UL, 300UL}) write(a, size);
  run(1s);
  EXPECT_THAT(a.lengths(), testing::ElementsAre(800, 400, 1000, 1000, 800, 800));
  EXPECT_EQ(b.received, a.written);
}

TEST_F(TcpTransfer, WindowProbeLeavesADelayedAckDue) {
  a.settings.receive_window = 1000;
  a.settings.min_rto = 100ms;
  a.reads = false;
  b.settings.ack_delay = 2ms;
  establish();
  write(b, 2000);
  run(500us);
  write(a, 1);
  run(kDelay + 2ms + kDelay);
  EXPECT_GT(*b.counters.probes, 0);
  EXPECT_EQ(a->acknowledged(), 1);
}

TEST_F(TcpTransfer, NeedlessRetransmissionLeavesADelayedAckDue) {
  a.settings.min_rto = 100ms;
  b.settings.ack_delay = 2ms;
  establish();
  write(a, 1);
  write(b, 1);
  // Only the ACKs of a are lost, so b sends a byte again that a already has.
  network = [&](const End& from, const wire::TcpSegment& segment) {
    return std::vector<Time>(&from == &a && segment.payload.empty() ? 0 : 1, kDelay);
  };
  run(kDelay + 2ms + kDelay);
  EXPECT_EQ(*b.counters.retransmits, 1);
  EXPECT_EQ(a->acknowledged(), 1);
}

class TcpLostHandshake : public TcpTransfer, public testing::WithParamInterface<wire::TcpType> {};

/// RFC 5681, 3.1 and RFC 6298, rule 5.7.
TEST_P(TcpLostHandshake, MakesTheFirstWindowOneSegment) {
  network = [lost = false](const End&, const wire::TcpSegment& segment) mutable {
    const bool is_lost = segment.type() == GetParam() && !std::exchange(lost, true);
    return std::vector<Time>(is_lost ? 0 : 1, kDelay);
  };
  open();
  run(11ms);
  EXPECT_EQ(a->congestion_window(), 1000);
  EXPECT_EQ(a->rto(), 3 * 10ms);
  // b knows nothing of a SYN that never came.
  EXPECT_EQ(b->congestion_window(), GetParam() == wire::TcpType::kTcpSyn ? 10'000 : 1000);
}

INSTANTIATE_TEST_SUITE_P(, TcpLostHandshake,
                         testing::Values(wire::TcpType::kTcpSyn, wire::TcpType::kTcpSynAck),
                         [](const auto& row) { return std::string(name_of(row.param)); });

/// RFC 5681, 4.1. What is received meanwhile does not count.
TEST_F(TcpTransfer, PauseLongerThanTheRtoRestartsFromTheInitialWindow) {
  a.settings.initial_window = 4;
  establish();
  write(a, 100'000);
  run(200us);
  const auto burst_after = [&](Time pause) {
    run(a.sent.back().first + pause - 2 * kDelay - now);
    write(b, 1);
    run(2 * kDelay);
    a.sent.clear();
    write(a, 20'000);
    run(1ns);
    const std::size_t burst = a.lengths().size();
    run(200us);
    return burst;
  };
  EXPECT_EQ(burst_after(1ms), 20);
  EXPECT_EQ(burst_after(1ms + 1ns), 4);
}

TEST_F(TcpTransfer, OnlyConfirmedBytesAreAcknowledgedAndMakeRoom) {
  b.settings.awaits_confirmation = true;
  b.settings.ack_delay = {};
  b.settings.receive_window = 4000;
  establish();
  write(a, 6000);
  run(100us);
  EXPECT_EQ(b.received.size(), 4000);
  EXPECT_EQ(a->acknowledged(), 0);
  b->confirm(1000);
  run(100us);
  EXPECT_EQ(b.received.size(), 5000);
  EXPECT_EQ(a->acknowledged(), 1000);

  // Data carries the ACK as far as it may go, and a retransmission draws no more than that.
  b->confirm(1);
  write(b, 1);
  run(10ms);
  EXPECT_GT(*a.counters.retransmits, 0);
  EXPECT_EQ(a->acknowledged(), 1001);
  EXPECT_EQ(b->acknowledged(), 1);
}

TEST_F(TcpTransfer, FinBehindUnconfirmedBytesIsAcknowledgedWithThem) {
  b.settings.awaits_confirmation = true;
  establish();
  write(a, 10);
  a->shutdown(now);
  run(100us);
  b->shutdown(now);
  run(100us);
  EXPECT_EQ(a->state(), TcpState::kClosing);
  b->confirm(10);
  run(100us);
  EXPECT_EQ(a->state(), TcpState::kTimeWait);
}

/// Gives both ends random settings, and sequence numbers that are about to wrap.
void draw_settings(TcpPair& pair) {
  Random& random = pair.random;
  for (TcpPair::End* end : {&pair.a, &pair.b}) {
    end->initial_sequence = ~static_cast<u32>(random.below(20'000));
    end->settings.mss = static_cast<u16>(300 + random.below(1200));
    end->settings.receive_window = 600U << random.below(10);
    end->settings.out_of_order_buffers = static_cast<u32>(random.below(40));
    end->settings.timestamps = random.below(4) != 0;
    end->settings.window_scaling = random.below(4) != 0;
    end->settings.keeps_records = random.below(2) != 0;
    end->settings.ack_delay = static_cast<i64>(random.below(2)) * 100us;
    end->settings.max_rto = 50ms;
    end->settings.syn_retries = end->settings.retries = 100;
  }
}

TEST(TcpProperty, BothStreamsSurviveLossDuplicationReorderingAndTheWrap) {
  EXPECT_TRUE(holds([] {
    TcpPair pair;
    Random& random = pair.random = Random(*rc::gen::resize(100, rc::gen::arbitrary<u64>()), "tcp");
    draw_settings(pair);
    const double trouble = random.fraction() * 0.2;
    pair.network = [&](const TcpPair::End&, const wire::TcpSegment&) {
      std::vector<Time> copies(random.fraction() < trouble ? 2 * random.below(2) : 1, 5us);
      for (Time& delay : copies) {
        if (random.fraction() < trouble) delay += static_cast<i64>(random.below(1500)) * 1us;
      }
      return copies;
    };
    pair.open();
    while (!pair.b.tcp) pair.run(1ms);
    for (int step = 0; step < 8; ++step) {
      TcpPair::End& end = random.below(2) == 0 ? pair.a : pair.b;
      pair.write(end, random.below(8000));
      end.reads = random.below(3) != 0;
      pair.run(static_cast<i64>(random.below(3000)) * 1us);
    }
    while (!pair.a->has_connected()) pair.run(1ms);
    for (TcpPair::End* end : {&pair.a, &pair.b}) {
      end->reads = true;
      (*end)->shutdown(pair.now);
      pair.run(static_cast<i64>(random.below(2)) * 5ms);
    }
    pair.run(200s);
    RC_ASSERT(pair.a.received == pair.b.written && pair.b.received == pair.a.written);
    for (TcpPair::End* end : {&pair.a, &pair.b}) {
      RC_ASSERT((*end)->state() == TcpState::kClosed && (*end)->peer_has_closed());
      RC_ASSERT((*end)->acknowledged() == end->written.size());
    }
  }));
}

}  // namespace
}  // namespace qedsim::transport
