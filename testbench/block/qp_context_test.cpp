#include "model/nic/state/qp_context.h"

#include "testbench/block/bench.h"

namespace qedsim::nic {
namespace {

/// Four entries in two sets. Set 0, slots 0 and 2, holds icids 0, 4, 8 and so on; set 1, slots 1
/// and 3, holds 2, 6, 10.
class ContextBench : public Bench {
 protected:
  using Swaps = Timeline<QpContext::Swap>;
  using Grants = Timeline<u16>;

  struct Script {
    Timeline<u16> acquires;
    Timeline<QpContext::Release> releases;
  };

  ContextBench() {
    params.entries = 4;
    params.ways = 2;
  }

  void play(const Script& first, Timeline<u16> fills, const Script& second = {}) {
    cache.emplace("cache", domain, params);
    feed(cache->clients[0].acquires, first.acquires);
    feed(cache->clients[0].releases, first.releases);
    feed(cache->clients[1].acquires, second.acquires);
    feed(cache->clients[1].releases, second.releases);
    feed(cache->filled, std::move(fills));
    const Grants& to_first = watch(cache->clients[0].grants);
    const Grants& to_second = watch(cache->clients[1].grants);
    const Swaps& seen = watch(cache->swaps);
    run();
    grants = {to_first, to_second};
    swaps = seen;
  }

  QpContext::Params params;
  std::optional<QpContext> cache;
  std::array<Grants, 2> grants;
  Swaps swaps;
};

TEST_F(ContextBench, MissIsGrantedWithItsFillAndAHitAtOnce) {
  play({{{10, 4}, {100, 4}}, {{60, {0, true}}}}, {{50, 0}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 4}}}));
  EXPECT_EQ(grants[0], (Grants{{50, 0}, {100, 0}}));
  EXPECT_EQ(counter(*cache, "hits"), 1);
  EXPECT_EQ(counter(*cache, "misses"), 1);
}

TEST_F(ContextBench, MissesOverlapAndGrantsStayInOrder) {
  play({{{10, 0}, {10, 2}, {10, 0}}}, {{50, 1}, {60, 0}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 0}}, {11, {1, 2}}}));
  EXPECT_EQ(grants[0], (Grants{{60, 0}, {61, 1}, {62, 0}}));
}

TEST_F(ContextBench, LeastRecentlyUsedWayIsWrittenBackThoughAnotherSetIsEmpty) {
  play({{{10, 0}, {11, 4}, {100, 0}, {200, 8}},
        {{60, {0, true}}, {61, {2, true}}, {110, {0, false}}}},
       {{50, 0}, {51, 2}, {250, 2}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 0}}, {11, {2, 4}}, {200, {2, 8, true, 4}}}));
  EXPECT_EQ(grants[0].back(), (At<u16>{250, 2}));
}

TEST_F(ContextBench, CleanContextIsNotWrittenBack) {
  params.entries = 1;
  play({{{10, 0}, {100, 2}}, {{60, {0, false}}}}, {{50, 0}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 0}}, {100, {0, 2}}}));
}

TEST_F(ContextBench, ContextStaysDirtyThroughALaterCleanUse) {
  params.entries = 1;
  play({{{10, 0}, {70, 0}, {100, 2}}, {{60, {0, true}}, {80, {0, false}}}}, {{50, 0}});
  EXPECT_EQ(swaps.back(), (At<QpContext::Swap>{100, {0, 2, true, 0}}));
}

TEST_F(ContextBench, HeldWayIsNotEvictedUntilItsRelease) {
  params.entries = 1;
  play({{{10, 0}, {20, 2}}, {{300, {0, true}}}}, {{50, 0}, {350, 0}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 0}}, {300, {0, 2, true, 0}}}));
  EXPECT_EQ(grants[0], (Grants{{50, 0}, {350, 0}}));
}

TEST_F(ContextBench, ClientsTakeTurns) {
  play({{{10, 0}, {10, 4}}}, {}, {{{10, 1}, {10, 5}}});
  EXPECT_EQ(swaps, (Swaps{{10, {0, 0}}, {11, {1, 1}}, {12, {2, 4}}, {13, {3, 5}}}));
}

TEST_F(ContextBench, WaitingClientIsNotStarvedByTheOthersHits) {
  params.entries = 1;
  play({{{10, 0}, {55, 0}}, {{60, {0, true}}}}, {{50, 0}, {100, 0}, {150, 0}},
       {{{20, 1}}, {{110, {0, true}}}});
  EXPECT_EQ(grants[0], (Grants{{50, 0}, {150, 0}}));
  EXPECT_EQ(grants[1], (Grants{{100, 0}}));
}

}  // namespace
}  // namespace qedsim::nic
