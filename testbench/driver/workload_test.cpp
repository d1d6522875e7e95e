#include <gmock/gmock.h>

#include "hal/hsi/interrupt.h"
#include "sim/app/run/results.h"
#include "sim/workloads/payload.h"

namespace qedsim::sim {
namespace {

enum class PblDamage : u8 { kRepeatedPage, kSwappedPages, kNoPage };
using enum PblDamage;

struct PblCase {
  const char* name;
  const char* op;
  u32 host;
  bool two_level;
  PblDamage damage;
  const char* failure;
};

constexpr PblCase kPblCases[] = {
    {"WriteSource", "write", 0, false, kRepeatedPage, "wrong bytes"},
    {"WriteTarget", "write", 1, false, kRepeatedPage, "wrong bytes"},
    {"SendTarget", "send", 1, true, kRepeatedPage, "wrong bytes"},
    {"ReadSource", "read", 1, true, kRepeatedPage, "wrong bytes"},
    {"ReadTarget", "read", 0, false, kRepeatedPage, "wrong bytes"},
    {"WriteSourceSwapped", "write", 0, false, kSwappedPages, "wrong bytes"},
    {"WriteTargetSwapped", "write", 1, false, kSwappedPages, "wrong bytes"},
    {"SendTargetSwapped", "send", 1, false, kSwappedPages, "wrong bytes"},
    {"ReadSourceSwapped", "read", 1, false, kSwappedPages, "wrong bytes"},
    {"ReadTargetSwapped", "read", 0, true, kSwappedPages, "wrong bytes"},
    {"WriteSourceUnmapped", "write", 0, false, kNoPage, "local_qp_operation_error"},
    {"WriteTargetUnmapped", "write", 1, true, kNoPage, "where there is no memory"},
    {"ReadSourceUnmapped", "read", 1, false, kNoPage, "where there is no memory"},
};

using CorruptPbl = testing::TestWithParam<PblCase>;

TEST_P(CorruptPbl, FailsTheRun) {
  const PblCase& row = GetParam();
  const auto scenario = parse_scenario(
      fmt::format(
          "hosts: [{{name: h, count: 2, two_level_pbl: {}}}]\n"
          "workloads: [{{kind: verbs, from: h0, to: h1, op: {}, size: 64KiB, start: 50us}}]",
          row.two_level, row.op),
      "test");
  Simulation simulation(*scenario, {});
  simulation.cpu().spawn([&] {
    simulation.cpu().spend(49us);
    const ByteSpan table =
        simulation.hosts()[row.host]->memory().find("region PBL").back()->bytes();
    const ByteSpan entry = table.subspan(5 * 8, 8);
    const ByteSpan neighbour = table.subspan(4 * 8, 8);
    switch (row.damage) {
      case kRepeatedPage: std::ranges::copy(neighbour, entry.begin()); break;
      case kSwappedPages: std::ranges::swap_ranges(neighbour, entry); break;
      case kNoPage: encode_into(entry, hsi::Word{0x1000}); break;
    }
  });
  simulation.run();

  Json results = collect_results(simulation);
  judge(simulation, results);
  EXPECT_EQ(results["passed"], false);
  EXPECT_THAT(results["failures"].dump(), testing::HasSubstr(row.failure));
}

INSTANTIATE_TEST_SUITE_P(OneEntry, CorruptPbl, testing::ValuesIn(kPblCases),
                         [](const auto& row) { return row.param.name; });

TEST(Payload, DependsOnSeedFlowMessageAndOffset) {
  constexpr u32 kLength = 10'001;
  const Payload payload(1, "load", kLength);
  std::vector<u8> bytes(kLength);
  payload.fill(2, 3, bytes);
  EXPECT_EQ(payload.mismatches(2, 3, bytes), 0);
  // Unrelated bytes agree once in 256.
  EXPECT_GT(Payload(2, "load", kLength).mismatches(2, 3, bytes), 9000);
  EXPECT_GT(payload.mismatches(3, 3, bytes), 9000);
  EXPECT_GT(payload.mismatches(2, 4, bytes), 9000);
  EXPECT_GT(payload.mismatches(2, 3, ByteView(bytes).subspan(4096)), 9000);

  bytes.back() ^= 1;
  EXPECT_EQ(payload.mismatches(2, 3, bytes), 1);
  EXPECT_EQ(payload.mismatches(2, 3, ByteView(bytes).first(kLength - 7)), 7);
}

TEST(Payload, FindsOneWrongByteAnywhere) {
  for (const u32 length : {1U, 7U, 8U, 63U, 64U, 65U, 200U, 4100U}) {
    const Payload payload(1, "load", length);
    std::vector<u8> bytes(length);
    payload.fill(0, 0, bytes);
    ASSERT_EQ(payload.mismatches(0, 0, bytes), 0) << length;
    for (u32 at = 0; at < length; ++at) {
      bytes[at] ^= 0x10;
      ASSERT_EQ(payload.mismatches(0, 0, bytes), 1) << at << " of " << length;
      bytes[at] ^= 0x10;
    }
  }
}

TEST(Payload, AnyPartOfTheFileIsThatOfItsMessagesEndToEnd) {
  constexpr u32 kMessage = 77;
  const Payload payload(1, "load", kMessage, 200);
  std::vector<u8> whole(240);
  for (u64 message = 0; message < 3; ++message) {
    payload.fill(5, message,
                 ByteSpan(whole).subspan(message * kMessage, payload.length_of(message)));
  }
  for (u64 offset = 0; offset < whole.size(); ++offset) {
    for (const u64 most : {1U, 3U, 9U, 240U}) {
      std::vector<u8> part(std::min(most, whole.size() - offset), 0xee);
      payload.fill_from(5, offset, part);
      ASSERT_TRUE(std::ranges::equal(part, ByteView(whole).subspan(offset, part.size()))) << offset;
    }
  }
}

TEST(Histogram, KeepsItsSamplesWhenItGrowsAtEitherEnd) {
  // Below 256 ps, each value has a bucket of its own.
  Histogram middle;
  Histogram ends;
  for (const i64 value : {100, 90, 100}) middle.add(Time{value});
  for (const i64 value : {200, 10}) ends.add(Time{value});
  middle.merge(ends);
  middle.merge({});
  using Row = std::pair<Time, u64>;
  EXPECT_THAT(middle.distribution(), testing::ElementsAre(Row{Time{10}, 1}, Row{Time{90}, 1},
                                                          Row{Time{100}, 2}, Row{Time{200}, 1}));
}

TEST(Histogram, PercentilesAreGoodToOnePercent) {
  Histogram histogram;
  for (i64 i = 1; i <= 1000; ++i) histogram.add(Time{i * i * 1000});
  EXPECT_EQ(histogram.min(), 1ns);
  EXPECT_EQ(histogram.max(), 1ms);
  EXPECT_NEAR(to_nanoseconds(histogram.percentile(50)), 500 * 500, 2500);
  EXPECT_NEAR(to_nanoseconds(histogram.percentile(99)), 990 * 990, 9801);
}

}  // namespace
}  // namespace qedsim::sim
