// Opening, closing and the checks on arriving segments.
#include "testbench/unit/support.h"
#include "testbench/unit/tcp_rig.h"

namespace qedsim::transport {
namespace {

using testing::ElementsAre;

class Tcp : public testing::Test, public TcpPair {
 protected:
  using enum TcpState;

  void cut_the_cable() {
    network = [](const End&, const wire::TcpSegment&) { return std::vector<Time>{}; };
  }
  static std::vector<Time> times_of(const End& end) {
    std::vector<Time> times;
    for (const auto& [time, frame] : end.sent) times.push_back(time);
    return times;
  }
  static wire::TcpSegment last_of(const End& end) { return segment_in(end.sent.back().second); }
};

TEST_F(Tcp, HandshakeTakesThreeSegmentsAndTheSmallerMss) {
  a.initial_sequence = 100;
  b.initial_sequence = 300;
  b.settings.mss = 1460;
  open();
  run(1s);
  ASSERT_THAT(times_of(a), ElementsAre(0us, 10us));
  ASSERT_THAT(times_of(b), ElementsAre(5us));
  EXPECT_EQ(wire::describe_tcp(last_of(b)),
            " source_port=7 destination_port=40000 seq=300 ack=101 window=65535 mss=1460"
            " window_scale=3 timestamps");
  EXPECT_EQ(wire::describe_tcp(last_of(a)),
            " source_port=40000 destination_port=7 seq=101 ack=301 window=32768");
  EXPECT_EQ(a->state(), kEstablished);
  EXPECT_EQ(b->state(), kEstablished);
  EXPECT_EQ(b->mss(), 1000);
  EXPECT_EQ(a->next_deadline(), kForever);
}

TEST_F(Tcp, AnOptionNeedsBothEnds) {
  a.settings.timestamps = a.settings.window_scaling = false;
  b.settings.smc_r = true;
  open();
  run(1ms);
  EXPECT_EQ(last_of(b).options, wire::TcpOptions{.mss = 1012});
  EXPECT_EQ(b->mss(), 1012);
  EXPECT_FALSE(b->agreed_on_smc_r());
  write(b, 1);
  run(1ms);
  EXPECT_EQ(last_of(b).header.window, 65535);
}

TEST_F(Tcp, BothEndsLearnThatSmcIsAgreed) {
  a.settings.smc_r = b.settings.smc_r = true;
  establish();
  EXPECT_TRUE(a->agreed_on_smc_r() && b->agreed_on_smc_r());
}

TEST_F(Tcp, SynWithoutMssMeans536) {
  forge(b, {{.syn = true, .window = 1000}});
  EXPECT_EQ(b->mss(), 536);
}

TEST_F(Tcp, SynIsRepeatedWithBackOffAndThenGivenUp) {
  a.settings.syn_retries = 3;
  cut_the_cable();
  open();
  run(149ms);
  EXPECT_THAT(times_of(a), ElementsAre(0ms, 10ms, 30ms, 70ms));
  EXPECT_EQ(a->state(), kSynSent);
  run(1ms);
  EXPECT_EQ(a->failure(), TcpFailure::kTimedOut);
}

TEST_F(Tcp, OnlyAResetForTheSynRefuses) {
  cut_the_cable();
  open();
  run(1us);
  forge(a, {{.acknowledgment = 2, .ack = true, .rst = true}});
  forge(a, {{.rst = true}});
  EXPECT_EQ(a->state(), kSynSent);
  forge(a, {*wire::tcp_reset_for(last_of(a))});
  EXPECT_EQ(a->failure(), TcpFailure::kRefused);
}

TEST_F(Tcp, SimultaneousOpenMakesOneConnection) {
  open();
  b.tcp.emplace(b.settings, path.reversed(), 5000, b.counters);
  write(a, 10);
  write(b, 20);
  run(1ms);
  EXPECT_EQ(a->state(), kEstablished);
  EXPECT_EQ(a.received, b.written);
  EXPECT_EQ(b.received, a.written);
}

TEST_F(Tcp, HalfClosedConnectionCarriesDataAndEndsInTimeWait) {
  establish();
  a->shutdown(now);
  EXPECT_EQ(a->state(), kFinWait1);
  run(1ms);
  EXPECT_EQ(a->state(), kFinWait2);
  EXPECT_EQ(b->state(), kCloseWait);
  write(b, 5000);
  b->shutdown(now);
  EXPECT_EQ(b->state(), kLastAck);
  run(1ms);
  EXPECT_EQ(a.received, b.written);
  EXPECT_EQ(a->state(), kTimeWait);
  EXPECT_EQ(b->state(), kClosed);
  run(60s);
  EXPECT_EQ(a->state(), kClosed);
  EXPECT_THAT((std::array{a->failure(), b->failure()}), testing::Each(TcpFailure::kNone));
  EXPECT_EQ(*a.counters.resets_sent + *b.counters.resets_sent, 0);
}

TEST_F(Tcp, SimultaneousClosePassesThroughClosing) {
  establish();
  a->shutdown(now);
  b->shutdown(now);
  run(kDelay);
  EXPECT_THAT((std::array{a->state(), b->state()}), testing::Each(kClosing));
  run(kDelay);
  EXPECT_THAT((std::array{a->state(), b->state()}), testing::Each(kTimeWait));
}

TEST_F(Tcp, AbortResetsThePeer) {
  establish();
  a->abort();
  run(1ms);
  EXPECT_EQ(a->failure(), TcpFailure::kAborted);
  EXPECT_EQ(b->failure(), TcpFailure::kReset);
  EXPECT_TRUE(b.sent.empty());
}

TEST_F(Tcp, DataForAReleasedConnectionDrawsAReset) {
  establish();
  a->release(now);
  run(1ms);
  write(b, 1);
  run(1ms);
  EXPECT_EQ(b->failure(), TcpFailure::kReset);
}

TEST_F(Tcp, ReleasedConnectionDoesNotWaitForEverForAFin) {
  establish();
  a->release(now);
  run(59s);
  EXPECT_EQ(a->state(), kFinWait2);
  run(2s);
  EXPECT_EQ(a->failure(), TcpFailure::kTimedOut);
}

TEST_F(Tcp, BlindResetsSynsAndAcksAreChallenged) {
  establish();
  cut_the_cable();
  const Bytes<1> byte{};
  for (const wire::TcpSegment& blind : {
           wire::TcpSegment{{.sequence = 2, .rst = true}},
           wire::TcpSegment{{.sequence = 1, .syn = true}},
           wire::TcpSegment{{.sequence = 1, .acknowledgment = 2, .ack = true}, {}, byte},
           wire::TcpSegment{{.sequence = 1 << 20, .acknowledgment = 1, .ack = true}, {}, byte},
       }) {
    b.sent.clear();
    forge(b, blind);
    run(1us);
    ASSERT_EQ(b.sent.size(), 1);
    EXPECT_EQ(last_of(b).type(), wire::TcpType::kTcpAck);
    EXPECT_EQ(last_of(b).header.acknowledgment, 1);
  }
  EXPECT_EQ(b->state(), kEstablished);
}

TEST_F(Tcp, EndsThatDisagreeOnASequenceNumberDoNotAnswerEachOtherForEver) {
  establish();
  a.sent.clear();
  b.sent.clear();
  const Bytes<16> never_sent{};
  forge(b, {{.sequence = 1, .acknowledgment = 1, .ack = true, .window = 1000}, {}, never_sent});
  run(600ms);  // Longer than any ACK may be delayed.
  ASSERT_EQ(b.sent.size(), 1);
  EXPECT_EQ(last_of(b).header.acknowledgment, 17);
  EXPECT_EQ(a.sent.size(), 0);
}

TEST_F(Tcp, OldTimestampMarksASegmentOfAnEarlierWrap) {
  run(50ms);
  establish();
  const Bytes<1> byte{};
  const wire::TcpHeader header{.sequence = 1, .acknowledgment = 1, .ack = true};
  forge(b, {header, {.timestamps = wire::TcpTimestamps{50, 0}}, byte});
  EXPECT_EQ(b->readable(), 0);
  forge(b, {header, {.timestamps = wire::TcpTimestamps{51, 0}}, byte});
  EXPECT_EQ(b->readable(), 1);
}

TEST_F(Tcp, KeepAliveHoldsALivingPeerAndDropsASilentOne) {
  a.settings.keep_alive = 1s;
  a.settings.keep_alive_interval = 100ms;
  a.settings.keep_alive_probes = 3;
  establish();
  run(5500ms);
  EXPECT_EQ(*a.counters.probes, 5);
  cut_the_cable();
  run(790ms);
  EXPECT_EQ(*a.counters.probes, 8);
  EXPECT_EQ(a->state(), kEstablished);
  run(20ms);
  EXPECT_EQ(a->failure(), TcpFailure::kTimedOut);
}

TEST_F(Tcp, KeepAliveProbeLeavesADelayedAckDue) {
  b.settings.keep_alive = 50us;
  establish();
  write(a, 1);
  run(kDelay + 100us + kDelay);
  EXPECT_GT(*b.counters.probes, 0);
  EXPECT_EQ(a->acknowledged(), 1);
}

}  // namespace
}  // namespace qedsim::transport
