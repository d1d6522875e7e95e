#include "hal/wire/net/ecn.h"
#include "hal/wire/net/traffic.h"
#include "hal/wire/roce/roce.h"
#include "model/transport/pause.h"
#include "sim/fabric/shared_buffer.h"
#include "testbench/unit/support.h"

namespace qedsim {
namespace {

using transport::bit_of;

wire::PauseTimes pause_frame_of(transport::PauseControl& control, Time now) {
  return *wire::parse_pfc(control.take_frame({}, now, 100_gbps).bytes());
}

TEST(PauseControl, FramesNameWhatIsPausedAndWhatHasJustResumed) {
  transport::PauseControl control;
  control.set_congested(bit_of(1) | bit_of(3));
  EXPECT_EQ(pause_frame_of(control, 0ns), (wire::PauseTimes{{{}, 0xffff, {}, 0xffff}}));
  EXPECT_EQ(control.frame_due(), Time{32'767 * 5'120});
  control.set_congested(bit_of(3));
  EXPECT_EQ(pause_frame_of(control, 1us), (wire::PauseTimes{{{}, 0, {}, 0xffff}}));
  control.set_congested(0);
  EXPECT_EQ(pause_frame_of(control, 2us), (wire::PauseTimes{{{}, {}, {}, 0}}));
  EXPECT_EQ(control.frame_due(), kForever);
}

TEST(PauseControl, EachPriorityRunsOutByItself) {
  transport::PauseControl control;
  // A quantum is 512 ns at 1 Gb/s.
  control.on_peer_frame({{10, {}, 2}}, 1us, 1_gbps);
  EXPECT_EQ(control.paused(2023ns), bit_of(0) | bit_of(2));
  EXPECT_EQ(control.next_expiry(2023ns), 2024ns);
  EXPECT_EQ(control.paused(2024ns), bit_of(0));
  control.on_peer_frame({{0}}, 3us, 1_gbps);
  EXPECT_EQ(control.paused(3us), 0);
  EXPECT_EQ(control.time_paused(1s), 2us);
}

TEST(PriorityArbiter, TopTwoGoFirstAndTheRestTakeTurns) {
  transport::PriorityArbiter arbiter;
  std::vector<unsigned> order;
  for (const u8 ready : Bytes<6>{0x29, 0xe9, 0x69, 0x29, 0x29, 0x29}) {
    order.push_back(arbiter.pick(ready));
  }
  EXPECT_EQ(order, (std::vector<unsigned>{0, 7, 6, 3, 5, 0}));
}

class SharedBufferTest : public testing::Test {
 protected:
  SharedBufferTest() {
    params.buffer = 1'000'000;
    params.lossless_priorities = 2;
    buffer.add_port(50'000);
  }

  /// Admits frames of 1000 bytes until `done`, or until one is refused, and counts them.
  template <class Done>
  u32 fill(sim::SharedBuffer::Account& account, Done done) {
    u32 frames = 0;
    while (!done() && buffer.admit(account, 1000, frames * 1000)) ++frames;
    return frames;
  }

  sim::SwitchParams params;
  sim::SharedBuffer buffer{params};
  sim::SharedBuffer::Account first;
  sim::SharedBuffer::Account second;
};

TEST_F(SharedBufferTest, ThresholdFallsAsOthersFillTheBuffer) {
  // x = (900 KB - x) / 8, and then y = (800 KB - y) / 8. One frame more goes into headroom.
  EXPECT_EQ(fill(first, [&] { return first.paused; }), 100 + 1);
  EXPECT_EQ(fill(second, [&] { return second.paused; }), 89 + 1);
}

TEST_F(SharedBufferTest, PauseEndsBelowTheThresholdOnceHeadroomIsEmpty) {
  params.headroom = 10'000;
  EXPECT_EQ(fill(first, [] { return false; }), 100 + 10);
  u32 released = 0;
  for (; first.paused; ++released) buffer.release(first, 1000);
  EXPECT_EQ(released, 10 + 3);
}

TEST_F(SharedBufferTest, WithoutPfcAQueueStopsAtItsShare) {
  params.pfc = false;
  EXPECT_EQ(fill(first, [] { return false; }), 500);
  EXPECT_EQ(fill(second, [] { return false; }), 250);
  EXPECT_FALSE(first.paused);
}

TEST(PauseControl, AFlapEndsThePeersPauseAndRepeatsOurOwn) {
  transport::PauseControl pause;
  pause.on_peer_frame({wire::kLongestPause}, 0us, 1_gbps);
  pause.set_congested(bit_of(3));
  pause.take_frame({}, 0us, 1_gbps);
  pause.restart(10us);
  EXPECT_EQ(pause.paused(10us), 0);
  EXPECT_EQ(pause.time_paused(20us), 10us);
  EXPECT_LE(pause.frame_due(), 10us);
  EXPECT_EQ(wire::parse_pfc(pause.take_frame({}, 10us, 1_gbps).bytes()).value()[3],
            wire::kLongestPause);
}

TEST(PauseControl, AFlapDoesNotSwallowTheResume) {
  transport::PauseControl pause;
  pause.set_congested(bit_of(3));
  pause.take_frame({}, 0us, 1_gbps);
  pause.set_congested(0);
  pause.restart(1us);
  EXPECT_LE(pause.frame_due(), 1us);
  EXPECT_EQ(wire::parse_pfc(pause.take_frame({}, 1us, 1_gbps).bytes()).value()[3], 0);
  EXPECT_EQ(pause.frame_due(), kForever);
}

TEST(Marking, ChangesOnlyTheEcnBitsOfACopy) {
  for (const auto mode : {wire::RoceMode::kV2Ipv4, wire::RoceMode::kV2Ipv6}) {
    wire::Path path{.mode = mode, .vlan = 5, .traffic_class = 0x62, .udp_source_port = 1};
    const auto frame_on = [](const wire::Path& way) { return wire::build_roce(way, {}, 0).frame; };
    const wire::Frame plain = frame_on(path);
    const wire::Frame marked = wire::marked_congested(plain);
    path.traffic_class = 0x63;
    EXPECT_TRUE(std::ranges::equal(marked.bytes(), frame_on(path).bytes()));
    EXPECT_EQ(wire::traffic_class_of(plain.bytes()), 0x62);
    EXPECT_EQ(wire::flow_hash(plain.bytes(), 7), wire::flow_hash(marked.bytes(), 7));
    path.udp_source_port = 2;
    EXPECT_NE(wire::flow_hash(plain.bytes(), 7), wire::flow_hash(frame_on(path).bytes(), 7));
  }
}

}  // namespace
}  // namespace qedsim
