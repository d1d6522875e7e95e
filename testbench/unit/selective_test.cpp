// The parts of selective repeat, each alone. testbench/roce/selective_test.cpp has them together.
#include <set>

#include "model/transport/selective/selective_requester.h"
#include "model/transport/selective/selective_responder.h"
#include "testbench/unit/support.h"

namespace qedsim::transport {
namespace {

PsnBitmap bitmap_of(const std::set<u32>& offsets) {
  PsnBitmap bitmap{};
  for (const u32 offset : offsets) bitmap.assign(offset, 1, true);
  return bitmap;
}

TEST(SelectiveWire, AMiddleWriteHasItsPethAndRethAfterTheBth) {
  wire::TransportHeaders headers{.bth = {.operation = wire::Operation::kRdmaWriteMiddle, .psn = 9},
                                 .reth = {0x1122, 0x33, 0x4400}};
  headers.bth.mark_selective(5, true);
  headers.placement = {0x010203, 0x0405, 0x0607};
  const auto [frame, payload] = wire::build_roce({.mode = wire::RoceMode::kV2Ipv4}, headers, 0);
  constexpr u32 kBthAt = 14 + 20 + 8;
  ASSERT_EQ(payload, kBthAt + 12 + 8 + 16);
  EXPECT_EQ(
      as_vector(frame.bytes().subspan(kBthAt + 8, 28)),
      (std::vector<u8>{0b0'1'101'100, 0,    0, 9, 0, 1,    2, 3, 4,    5, 6, 7, 0, 0, 0, 0, 0, 0,
                       0x11,          0x22, 0, 0, 0, 0x33, 0, 0, 0x44, 0}));
}

TEST(SelectiveWire, ASackStartsAtTheLowestBit) {
  const Bytes<8> bytes{0b1000'0110, 0b1, 0, 0, 0b10, 0, 0, 0};
  const PsnBitmap bitmap = bitmap_of({1, 2, 7, 8, 33});
  ASSERT_EQ(bitmap.encoded_bytes(), bytes.size());
  Bytes<8> encoded{};
  bitmap.encode_into(encoded);
  EXPECT_EQ(encoded, bytes);
  EXPECT_EQ(wire::runs_in_sack(bytes), (std::vector<wire::SackRun>{{2, 3}, {8, 9}, {34, 34}}));
}

TEST(PsnBitmap, AgreesWithASetAfterAnyMergeAndSlide) {
  const std::set<u32> start{0, 1, 63, 64, 65, 127, 1000, 2046, 2047};
  for (const u32 shift : {0U, 1U, 63U, 64U, 65U, 1047U, 2047U, 2048U, 100'000U}) {
    PsnBitmap merged{};
    PsnBitmap slid = bitmap_of(start);
    EXPECT_EQ(merged.merge(slid, shift), shift < 2048);
    EXPECT_FALSE(merged.merge(slid, shift));
    slid.slide(shift);
    for (u32 at = 0; at < 2048; ++at) {
      ASSERT_EQ(merged.test(at), start.contains(at - shift)) << shift << " " << at;
      ASSERT_EQ(slid.test(at), start.contains(at + shift)) << shift << " " << at;
    }
  }
  const PsnBitmap bitmap = bitmap_of(start);
  EXPECT_EQ(std::tuple(bitmap.next_clear(63), bitmap.next_set(128), bitmap.next_clear(2046)),
            std::tuple(66U, 1000U, 2048U));
}

TEST(RoundTrip, FollowsRfc6298) {
  RoundTrip path{};
  path.on_sample(8us);
  EXPECT_EQ(path.reorder_window(), 2us);
  EXPECT_EQ(path.timeout(), 8us + 4 * 4us + 2us);
  path.on_sample(16us);
  EXPECT_EQ(path.timeout(), 9us + 4 * 5us + 2us);
  path.on_reordering(1us);
  EXPECT_EQ(path.reorder_window(), 9us);
  for (int i = 0; i < 10; ++i) path.on_needless_resend();
  EXPECT_EQ(path.reorder_window(), 8 * 9us);
}

/// PSN 1 has been overtaken at 10 us, on a path whose reorder window is 2 us.
struct Overtaken : testing::Test {
  Overtaken() {
    path.on_sample(8us);
    detector.on_overtaken(3);
    judge(10us);
  }
  bool judge(Time now) { return detector.judge(settled, now, path, may_repeat); }

  RoundTrip path{};
  LossDetector detector{};
  PsnBitmap settled = bitmap_of({0, 2});
  bool may_repeat = true;
};

TEST_F(Overtaken, IsLostWhenTheWindowHasPassedAndIsHandedOutOnce) {
  EXPECT_EQ(detector.due(path.reorder_window()), 12us);
  EXPECT_FALSE(judge(12us - 1ns));
  EXPECT_TRUE(judge(12us));
  const auto run = detector.next_run(settled).value();
  EXPECT_EQ(std::pair(run.start, run.end), std::pair(1U, 2U));
  detector.on_resent(1, 2);
  EXPECT_FALSE(judge(1s) || detector.next_run(settled));
}

TEST_F(Overtaken, WidensTheWindowIfItComesInTime) {
  settled.assign(1, 1, true);
  EXPECT_FALSE(judge(11us));
  EXPECT_EQ(path.reorder_window(), 8us);
}

TEST_F(Overtaken, IsLostAgainOnlyWhenALaterRoundHasArrived) {
  judge(12us);
  detector.begin_round(3);
  detector.on_resent(1, 2);
  detector.on_echo(3, 20us);
  EXPECT_FALSE(judge(30us));
  detector.begin_round(3);
  detector.on_echo(3, 40us);
  EXPECT_TRUE(judge(42us));
  EXPECT_EQ(detector.next_run(settled).value().start, 1);
}

struct OrderRule {
  const char* name;
  std::vector<wire::Reth> writes;  ///< Each takes 600 PSNs, from 0 on.
  u32 barrier;                     ///< Of the last.
};

using WriteBarrier = testing::TestWithParam<OrderRule>;

TEST_P(WriteBarrier, IsTheEndOfTheLastWriteThatMayOverlap) {
  WriteOrder order = WriteOrder::starting_at({0});
  Psn psn{0};
  for (const wire::Reth& range : GetParam().writes) {
    order.on_request({wire::Message::kWrite}, range, psn, psn + 600);
    psn = psn + 600;
  }
  EXPECT_EQ(order.barrier_for(psn - 600).value, GetParam().barrier);
}

INSTANTIATE_TEST_SUITE_P(
    , WriteBarrier,
    testing::Values(OrderRule{"Adjacent", {{10, 1, 10}, {20, 1, 10}, {0, 1, 10}}, 0},
                    OrderRule{"OneByteInCommon", {{10, 1, 10}, {30, 1, 10}, {19, 1, 5}}, 600},
                    OrderRule{
                        "TheLaterOfTwo", {{10, 1, 10}, {30, 1, 10}, {50, 1, 1}, {0, 1, 40}}, 1200},
                    OrderRule{"AnotherKey", {{10, 1, 10}, {30, 2, 10}}, 600},
                    OrderRule{"NoBytes", {{10, 1, 10}, {15, 2, 0}}, 0},
                    OrderRule{"TheOldestIsForgotten",
                              {{0, 1, 1}, {1, 1, 1}, {2, 1, 1}, {3, 1, 1}, {4, 1, 1}, {5, 1, 1}},
                              600}),
    [](const auto& row) { return row.param.name; });

}  // namespace
}  // namespace qedsim::transport
