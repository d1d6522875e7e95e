#include "hal/wire/roce/icrc.h"
#include "model/transport/congestion_params.h"
#include "model/transport/paced_flow.h"
#include "testbench/unit/support.h"

namespace qedsim::transport {
namespace {

/// A base RTT of 4 us at 100 Gb/s holds 50,000 bytes.
class Algorithm {
 public:
  explicit Algorithm(const std::string& name) {
    congestion_.algorithm = name;
    const AnyControllerKind& kind = *congestion_.controller();
    settings_.emplace(kind, congestion_.keys_of(kind), Controller::Link{100_gbps, 4us}, 80us);
    controller_ = kind.make(settings_->params, settings_->link);
  }

  [[nodiscard]] const PacedFlow::Settings& settings() const { return *settings_; }
  [[nodiscard]] double gbps() const { return controller_->rate() / 1e9; }
  [[nodiscard]] std::optional<u64> window() const { return controller_->window(); }

  /// An ACK for data that was sent before the last `next_round`.
  void same_round(Ack ack) {
    ack.acknowledged = ack.sent = sent_;
    controller_->on_ack(ack);
  }
  void next_round(Ack ack) {
    sent_ += 1000;
    same_round(ack);
  }

 private:
  ParamGroup nic_;
  CongestionParams congestion_{&nic_, "congestion"};
  std::optional<PacedFlow::Settings> settings_;
  std::unique_ptr<Controller> controller_;
  u64 sent_ = 0;
};

TEST(Timely, CutsByTheGradientBetweenItsThresholds) {
  Algorithm timely("timely");
  timely.next_round({.rtt = 60us});
  timely.next_round({.rtt = 70us});
  EXPECT_DOUBLE_EQ(timely.gbps(), 100 * (1 - 0.8 * 0.875 * 10 / 20));
  timely.same_round({.rtt = 400us});
  EXPECT_DOUBLE_EQ(timely.gbps(), 65);
  EXPECT_FALSE(timely.window());
}

TEST(Timely, CutsByTheExcessAboveHighAndRisesFasterAfterFiveSteps) {
  Algorithm timely("timely");
  timely.next_round({.rtt = 2ms});
  timely.next_round({.rtt = 1ms});
  EXPECT_DOUBLE_EQ(timely.gbps(), 100 * (1 - 0.8 * 0.5));
  for (int i = 0; i < 6; ++i) timely.next_round({.rtt = 10us + i * 5us});
  EXPECT_DOUBLE_EQ(timely.gbps(), 60 + 5 * 0.1 + 0.5);
}

TEST(Timely, StopsAtAHundredthOfTheLink) {
  Algorithm timely("timely");
  for (int i = 1; i < 5; ++i) timely.next_round({.rtt = i * 100us});
  EXPECT_DOUBLE_EQ(timely.gbps(), 1);
}

TEST(Dctcp, CutsOnceARoundTripByHalfOfAlpha) {
  Algorithm dctcp("dctcp");
  EXPECT_EQ(dctcp.window(), 50'000U);
  dctcp.next_round({.marked = true});
  dctcp.same_round({.marked = true});
  EXPECT_DOUBLE_EQ(dctcp.gbps(), 50);
  EXPECT_EQ(dctcp.window(), 25'000U);

  dctcp.next_round({});  // One of the round's two ACKs was marked.
  EXPECT_DOUBLE_EQ(dctcp.gbps(), 50.615);
  dctcp.next_round({.marked = true});
  const double alpha = (15.0 / 16 + 0.5 / 16) * 15 / 16 + 1.0 / 16;
  EXPECT_DOUBLE_EQ(dctcp.gbps(), 50.615 * (1 - alpha / 2));
}

TEST(Hpcc, ScalesItsReferenceToTheBusiestHop) {
  Algorithm hpcc("hpcc");
  // The second port is busy throughout, and its smaller queue lasts 2.048 us. Its clock wraps.
  const auto hops_at = [](i64 step, u32 queue) {
    const auto bytes = static_cast<u64>(step) * 50'000;
    return std::array{wire::Hop(step * 4us, bytes, 0, 400_gbps),
                      wire::Hop(16'775us + step * 4us, bytes, queue, 100_gbps)};
  };
  hpcc.next_round({.hops = hops_at(0, 25'600)});
  EXPECT_DOUBLE_EQ(hpcc.gbps(), 100);
  const double once = 100 * 0.95 / 1.512 + 0.04;
  hpcc.same_round({.hops = hops_at(1, 64'000)});
  EXPECT_DOUBLE_EQ(hpcc.gbps(), once);
  hpcc.next_round({.hops = hops_at(2, 25'600)});
  EXPECT_DOUBLE_EQ(hpcc.gbps(), once);
  hpcc.same_round({.hops = hops_at(3, 25'600)});
  EXPECT_DOUBLE_EQ(hpcc.gbps(), once * 0.95 / 1.512 + 0.04);
}

TEST(Hpcc, DoesNotCompareTwoPaths) {
  Algorithm hpcc("hpcc");
  hpcc.next_round({.hops = std::array{wire::Hop(0us, 0, 0, 100_gbps)}, .path = 1});
  hpcc.next_round({.hops = std::array{wire::Hop(1us, 900'000, 0, 100_gbps)}, .path = 2});
  EXPECT_DOUBLE_EQ(hpcc.gbps(), 100);
}

TEST(PacedFlow, AFullWindowWaitsForFeedbackOrLetsOnePacketThrough) {
  const Algorithm dctcp("dctcp");
  PacedFlow flow(dctcp.settings());
  flow.on_sent(10us, 1, 30'000);
  EXPECT_EQ(flow.burst(), 20'000U);
  flow.on_sent(13us, 0, 20'000);
  EXPECT_EQ(flow.next_send(), 13us + 8 * 4us);
  flow.on_sent(45us, 1, 31'000);
  EXPECT_EQ(flow.next_send(), 45us + 16 * 4us);

  EXPECT_FALSE(flow.on_feedback(50us, {.probe = {45'000, false, 31'001}}));
  EXPECT_TRUE(flow.on_feedback(50us, {.probe = {45'000, false, 31'000}}));
  EXPECT_EQ(flow.rtt(), 5us);
  EXPECT_EQ(flow.in_flight(), 20'000U);
  EXPECT_LE(flow.next_send(), 50us);
}

TEST(PacedFlow, PacesAtTheRateAndStartsAgainAfterIdling) {
  const Algorithm dctcp("dctcp");
  PacedFlow flow(dctcp.settings());
  flow.on_sent(10us, 1, 1000);
  flow.on_feedback(15us, {.probe = {10'000, false, 1000}, .marked = true});
  flow.on_sent(20us, 1, 6000);
  EXPECT_EQ(flow.next_send(), 20us - PacedFlow::kCatchUp + 800ns);
  EXPECT_EQ(flow.burst(), 0U);

  flow.on_demand(200us);
  EXPECT_NE(flow.controller(), nullptr);  // A packet is still in flight.
  flow.on_feedback(200us, {.probe = {20'000, false, 6000}});
  flow.on_demand(279us);
  EXPECT_NE(flow.controller(), nullptr);
  flow.on_demand(280us);
  EXPECT_EQ(flow.controller(), nullptr);
}

class Stamped : public testing::Test {
 protected:
  Stamped() {
    const wire::TransportHeaders headers{
        .bth = {.operation = wire::Operation::kSendOnly, .own_headers = 3, .psn = 7},
        .probe = {0x01020304, true, 0x456},
        .telemetry = {.slots = 1}};
    auto built = wire::build_roce({.mode = wire::RoceMode::kV2Ipv4}, headers, 4);
    frame_ = built.frame;
    std::ranges::fill(frame_.bytes().subspan(built.payload_offset, 4), 0xee);
    wire::seal_icrc(frame_.bytes());
  }

  wire::Stamping stamp() {
    return wire::stamp_telemetry(frame_, {Time{1ns} * 0x1abcdef, 0x11234567, 640, 100_gbps}, 5);
  }
  [[nodiscard]] wire::RocePacket packet(wire::Dialect dialect = wire::Dialect::kExtended) const {
    return *parse_roce(*parse_network_layer(*wire::parse_link_layer(frame_.bytes())), dialect);
  }

  wire::Frame frame_;
};

TEST_F(Stamped, HasTheBytesThatTheManualLists) {
  EXPECT_EQ(stamp(), wire::Stamping::kStamped);
  EXPECT_EQ(as_vector(frame_.bytes().subspan(50, 13)), hex("03000007 01020304 80000456 11"));
  EXPECT_EQ(as_vector(frame_.bytes().subspan(66, 16)), hex("abcdef 12345670000a 0186a0 eeeeeeee"));
  EXPECT_TRUE(packet().icrc_ok);
  EXPECT_EQ(packet().payload.size(), 4U);
  EXPECT_EQ(stamp(), wire::Stamping::kNoSlot);
}

TEST_F(Stamped, StaysCorruptIfItWas) {
  frame_.bytes()[79] ^= 1;
  EXPECT_EQ(stamp(), wire::Stamping::kStamped);
  EXPECT_FALSE(packet().icrc_ok);
}

TEST_F(Stamped, IsAllPayloadToAQed) {
  EXPECT_EQ(packet(wire::Dialect::kIbta).payload.size(), 8U + 4 + 12 + 4);
}

}  // namespace
}  // namespace qedsim::transport
