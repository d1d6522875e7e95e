#include "model/nic/state/pbl_walker.h"

#include "testbench/block/bench.h"

namespace qedsim::nic {
namespace {

class WalkerBench : public Bench {
 protected:
  using Pieces = Timeline<PblWalker::Piece>;
  using Reads = Timeline<PblWalker::TableRead>;

  static constexpr u64 kTable = 0x9000;
  static constexpr u64 kStart = 0x7f00'0000'0000;

  static Mapping region(u8 page_shift = 12, u32 generation = 1) {
    return {kTable, kStart, Generation{generation}, 0xfffff, 1, page_shift};
  }
  /// Entry i of the line is page `first + i * step`.
  static PblWalker::TableLine line(u8 miss, u64 first, u64 step = 0x10000) {
    PblWalker::TableLine result{.miss = miss, .ok = true};
    for (u32 i = 0; i < PblWalker::kLineEntries; ++i) result.entries[i] = first + i * step;
    return result;
  }

  void walk(Timeline<PblWalker::Walk> walks, Timeline<PblWalker::TableLine> lines) {
    walker.emplace("walker", domain, params);
    feed(walker->walks, std::move(walks));
    feed(walker->table_lines, std::move(lines));
    const Pieces& seen_pieces = watch(walker->pieces, stalled_until);
    const Reads& seen_reads = watch(walker->table_reads);
    run();
    pieces = seen_pieces;
    reads = seen_reads;
  }

  Cycle stalled_until = 0;
  PblWalker::Params params;
  std::optional<PblWalker> walker;
  Pieces pieces;
  Reads reads;
};

TEST_F(WalkerBench, OneLevelMissesOnceThenHitsInTheSameCycle) {
  walk({{10, {region(), kStart + 0x9010, 64, 1}}, {100, {region(), kStart + 0xf000, 8, 2}}},
       {{50, line(0, 0xa00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable + 64, 8, 0}}}));
  EXPECT_EQ(pieces, (Pieces{{50, {0xa10010, 64, 1, true}}, {100, {0xa70000, 8, 2, true}}}));
}

TEST_F(WalkerBench, RangeIsCutAtPagesOnePieceACycle) {
  walk({{10, {region(), kStart + 0xff0, 0x1020, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(pieces, (Pieces{{50, {0xa00ff0, 0x10, 1}},
                            {51, {0xa10000, 0x1000, 1}},
                            {52, {0xa20000, 0x10, 1, true}}}));
}

TEST_F(WalkerBench, EndOfTheSecondPageReadsTheNextLineAheadOnce) {
  walk({{10, {region(), kStart + 0x1000, 0xfff, 1}},
        {60, {region(), kStart + 0x1fff, 1, 2}},
        {70, {region(), kStart + 0x1fff, 1, 3}},
        {100, {region(), kStart + 0x8000, 4, 4}}},
       {{50, line(0, 0xa00000)}, {90, line(0, 0xb00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable, 8, 0}}, {60, {kTable + 64, 8, 0}}}));
  EXPECT_EQ(pieces.back(), (At<PblWalker::Piece>{100, {0xb00000, 4, 4, true}}));
}

TEST_F(WalkerBench, StreamThatWaitsForItsLineReadsAheadWhenThatComes) {
  walk({{10, {region(), kStart, 0x2000, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable, 8, 0}}, {50, {kTable + 64, 8, 0}}}));
}

TEST_F(WalkerBench, ReadingAheadStopsAtTheEndOfALeaf) {
  // With 4 KiB tables, page 505 is the second of a leaf's last line.
  Mapping mapping = region();
  mapping.levels = 2;
  mapping.table_shift = 12;
  walk({{10, {mapping, kStart + 504 * 0x1000, 4, 1}},
        {100, {mapping, kStart + 505 * 0x1000, 0x1000, 2}}},
       {{50, line(0, 0x44000)}, {90, line(0, 0xa00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable, 1, 0}}, {50, {0x44000 + 504 * 8, 8, 0}}}));
}

TEST_F(WalkerBench, TwoLevelsReadTheRootThenTheLeaf) {
  // With 8 KiB tables a leaf lists 1024 pages, so page 2058 is entry 10 of leaf 2.
  Mapping mapping = region();
  mapping.levels = 2;
  mapping.table_shift = 13;
  walk({{10, {mapping, kStart + 2058 * 0x1000 + 4, 4, 1}}},
       {{50, line(0, 0x44000)}, {90, line(0, 0xa00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable + 2 * 8, 1, 0}}, {50, {0x44000 + 8 * 8, 8, 0}}}));
  EXPECT_EQ(pieces, (Pieces{{90, {0xa20004, 4, 1, true}}}));
}

TEST_F(WalkerBench, FirstByteOffsetComesFromTheVirtualAddress) {
  Mapping mapping = region();
  mapping.origin = kStart + 0xabc;
  walk({{10, {mapping, kStart + 0xabc, 0x545, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(pieces, (Pieces{{50, {0xa00abc, 0x544, 1}}, {51, {0xa10000, 1, 1, true}}}));
}

TEST_F(WalkerBench, ZeroBasedRegionAddsItsFirstByteOffset) {
  Mapping mapping = region();
  mapping.zero_based = true;
  mapping.origin = 0xabc;
  walk({{10, {mapping, 0x1000, 4, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(pieces, (Pieces{{50, {0xa10abc, 4, 1, true}}}));
}

TEST_F(WalkerBench, BusAddressesPassWithoutATable) {
  walk({{10, {{}, 0x1234, 0x3000, 1}}}, {});
  EXPECT_EQ(pieces, (Pieces{{10, {0x1234, 0x3000, 1, true}}}));
}

TEST_F(WalkerBench, MissesOverlapUpToTheirLimitAndPiecesStayInOrder) {
  params.misses = 2;
  walk({{10, {region(), kStart, 4, 1}},
        {10, {region(), kStart + 0x8000, 4, 2}},
        {10, {region(), kStart + 0x10000, 4, 3}}},
       {{50, line(1, 0xb00000)}, {60, line(0, 0xa00000)}, {90, line(1, 0xc00000)}});
  EXPECT_EQ(reads,
            (Reads{{10, {kTable, 8, 0}}, {11, {kTable + 64, 8, 1}}, {50, {kTable + 128, 8, 1}}}));
  EXPECT_EQ(pieces, (Pieces{{60, {0xa00000, 4, 1, true}},
                            {61, {0xb00000, 4, 2, true}},
                            {90, {0xc00000, 4, 3, true}}}));
}

TEST_F(WalkerBench, FullQueueStopsLookups) {
  params.queue = 1;
  walk({{10, {region(), kStart, 4, 1}}, {10, {region(), kStart + 0x8000, 4, 2}}},
       {{50, line(0, 0xa00000)}, {90, line(0, 0xb00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable, 8, 0}}, {51, {kTable + 64, 8, 0}}}));
}

TEST_F(WalkerBench, EvictedLineIsFetchedAgain) {
  params.lines = 1;
  walk({{10, {region(), kStart, 4, 1}},
        {100, {region(), kStart + 0x8000, 4, 2}},
        {200, {region(), kStart, 4, 3}}},
       {{50, line(0, 0xa00000)}, {150, line(0, 0xb00000)}, {250, line(0, 0xa00000)}});
  EXPECT_EQ(reads,
            (Reads{{10, {kTable, 8, 0}}, {100, {kTable + 64, 8, 0}}, {200, {kTable, 8, 0}}}));
}

TEST_F(WalkerBench, NewRegistrationOfTheSameTableDoesNotHit) {
  params.lines = 1;
  walk({{10, {region(12, 1), kStart, 4, 1}}, {100, {region(12, 2), kStart, 4, 2}}},
       {{50, line(0, 0xa00000)}, {150, line(0, 0xb00000)}});
  EXPECT_EQ(pieces, (Pieces{{50, {0xa00000, 4, 1, true}}, {150, {0xb00000, 4, 2, true}}}));
}

TEST_F(WalkerBench, NothingBeyondTheTableIsReadOrTranslated) {
  Mapping mapping = region();
  mapping.last_page = 2;
  walk({{10, {mapping, kStart + 0x2ffc, 8, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(reads, (Reads{{10, {kTable, 3, 0}}}));
  EXPECT_EQ(pieces, (Pieces{{50, {0xa20ffc, 4, 1}}, {51, {0, 4, 1, true, true}}}));
}

TEST_F(WalkerBench, UnreadableTableFaultsAndIsNotCached) {
  walk({{10, {region(), kStart, 4, 1}}, {100, {region(), kStart, 4, 2}}},
       {{50, {.miss = 0, .ok = false}}, {150, line(0, 0xa00000)}});
  EXPECT_EQ(pieces, (Pieces{{50, {0, 4, 1, true, true}}, {150, {0xa00000, 4, 2, true}}}));
}

TEST_F(WalkerBench, BackPressureDelaysPiecesAndLosesNone) {
  stalled_until = 100;
  walk({{10, {region(), kStart, 0x2000, 1}}}, {{50, line(0, 0xa00000)}});
  EXPECT_EQ(pieces, (Pieces{{99, {0xa00000, 0x1000, 1}}, {101, {0xa10000, 0x1000, 1, true}}}));
}

class WalkerPages : public WalkerBench, public testing::WithParamInterface<int> {};

TEST_P(WalkerPages, CrossesFromThePageBeforeIntoTheNext) {
  const u64 page = u64{1} << GetParam();
  walk({{10, {region(static_cast<u8>(GetParam())), kStart + 2 * page - 3, 8, 1}}},
       {{50, line(0, 16 * page, 3 * page)}});
  EXPECT_EQ(pieces, (Pieces{{50, {20 * page - 3, 3, 1}}, {51, {22 * page, 5, 1, true}}}));
}

INSTANTIATE_TEST_SUITE_P(From4KiBTo2GiB, WalkerPages, testing::Range(12, 32));

}  // namespace
}  // namespace qedsim::nic
