#include "model/nic/completion/cnq.h"

#include "testbench/block/bench.h"

namespace qedsim::nic {
namespace {

/// CNQ 0 has its vector enabled and coalesces for 375 cycles. CQs 1 to 3 have handles 101 to 103.
class CnqBench : public Bench {
 protected:
  using Event = Cnq::CqEvent;
  using Notices = Timeline<Cnq::Notice>;

  static Event completed(u16 cq, bool solicited = false) {
    return {Event::Kind::kCompleted, cq, solicited};
  }
  static Event arm(u16 cq, u32 consumed = 0) { return {Event::Kind::kArm, cq, false, consumed}; }
  static Event arm_solicited(u16 cq, u32 consumed = 0) {
    return {Event::Kind::kArm, cq, true, consumed};
  }
  static Cnq::HostWrite consumed(u16 count) { return {Cnq::HostWrite::Kind::kConsumer, 0, count}; }
  static Cnq::HostWrite ack(u32 seen, hsi::VectorControl control = hsi::VectorControl::kEnable) {
    return {Cnq::HostWrite::Kind::kAck, 0, 0, {seen, true, control}};
  }

  static Cnq::Notice entry(u16 slot, u64 handle) {
    return {Cnq::Notice::Kind::kEntry, 0, slot, handle};
  }
  static Cnq::Notice status(u16 producer, u32 updates) {
    return {Cnq::Notice::Kind::kStatusBlock, 0, producer, updates};
  }
  static Cnq::Notice interrupt() { return {Cnq::Notice::Kind::kInterrupt}; }

  Notices notices_for(Timeline<Event> events, Timeline<Cnq::HostWrite> writes = {}) {
    params.coalescing = coalescing;
    cnq.emplace("cnq", domain, params);
    for (u16 cq = 3; cq >= 1; --cq) {
      const u16 timeout_us = cq == 3 ? third_cq_timeout_us : 0;
      events.insert(events.begin(),
                    {1U + cq, {Event::Kind::kOpen, cq, false, 0, 0, timeout_us, 100U + cq}});
    }
    writes.insert(writes.begin(), {2, ack(0)});
    setups.insert(setups.begin(), {1, {0, ring_entries}});
    feed(cnq->setups, setups);
    feed(cnq->cq_events, events);
    feed(cnq->host_writes, writes);
    closed = &watch(cnq->closed);
    const Notices& notices = watch(cnq->notices, stalled_until);
    run();
    return notices;
  }

  Timeline<Cnq::Setup> setups;

  Time coalescing = 1us;
  u16 ring_entries = 512;
  u16 third_cq_timeout_us = 0;
  Cycle stalled_until = 0;
  Cnq::Params params;
  std::optional<Cnq> cnq;
  const Timeline<u16>* closed = nullptr;
};

TEST_F(CnqBench, ArmedCqGivesEntryThenStatusBlockThenInterrupt) {
  EXPECT_EQ(notices_for({{10, arm(1)}, {20, completed(1)}}),
            (Notices{{21, entry(0, 101)}, {396, status(1, 1)}, {397, interrupt()}}));
}

TEST_F(CnqBench, UnarmedCqIsSilent) {
  EXPECT_EQ(notices_for({{10, arm(2)}, {20, completed(1)}}), Notices{});
}

TEST_F(CnqBench, FiringDisarms) {
  EXPECT_EQ(notices_for({{10, arm(1)}, {20, completed(1)}, {30, completed(1)}}),
            (Notices{{21, entry(0, 101)}, {396, status(1, 1)}, {397, interrupt()}}));
}

TEST_F(CnqBench, SolicitedArmWaitsForASolicitedCompletion) {
  EXPECT_EQ(notices_for({{10, arm_solicited(1)}, {20, completed(1)}, {30, completed(1, true)}}),
            (Notices{{31, entry(0, 101)}, {406, status(1, 1)}, {407, interrupt()}}));
}

TEST_F(CnqBench, ArmFiresAtOnceOnlyForACqeThatTheHostHasNotSeen) {
  EXPECT_EQ(notices_for({{10, completed(1)}, {11, completed(2)}, {20, arm(1, 1)}, {30, arm(2, 0)}}),
            (Notices{{31, entry(0, 102)}, {406, status(1, 1)}, {407, interrupt()}}));
}

TEST_F(CnqBench, SolicitedArmFiresAtOnceOnlyForAnUnseenSolicitedCqe) {
  EXPECT_EQ(notices_for({{10, completed(1, true)},
                         {11, completed(1)},
                         {12, completed(2, true)},
                         {20, arm_solicited(1, 1)},
                         {30, arm_solicited(2, 0)}}),
            (Notices{{31, entry(0, 102)}, {406, status(1, 1)}, {407, interrupt()}}));
}

TEST_F(CnqBench, EntriesWithinTheDelayShareOneInterrupt) {
  EXPECT_EQ(
      notices_for({{10, arm(1)}, {11, arm(2)}, {20, completed(1)}, {394, completed(2)}}),
      (Notices{
          {21, entry(0, 101)}, {395, entry(1, 102)}, {396, status(2, 1)}, {397, interrupt()}}));
}

TEST_F(CnqBench, WithoutCoalescingEachNoticeTakesACycle) {
  coalescing = 0us;
  EXPECT_EQ(notices_for({{10, arm(1)}, {20, completed(1)}}),
            (Notices{{21, entry(0, 101)}, {22, status(1, 1)}, {23, interrupt()}}));
}

TEST_F(CnqBench, CqWithItsOwnTimeoutShortensTheDelay) {
  coalescing = 48us;
  third_cq_timeout_us = 2;
  EXPECT_EQ(
      notices_for({{10, arm(1)}, {11, arm(3)}, {20, completed(1)}, {30, completed(3)}}),
      (Notices{{21, entry(0, 101)}, {31, entry(1, 103)}, {781, status(2, 1)}, {782, interrupt()}}));
}

TEST_F(CnqBench, VectorIsMaskedUntilAcknowledgedAndThenFiresForWhatWasMissed) {
  EXPECT_EQ(notices_for({{10, arm(1)}, {11, arm(2)}, {20, completed(1)}, {500, completed(2)}},
                        {{1000, ack(1)}, {2000, ack(2)}}),
            (Notices{{21, entry(0, 101)},
                     {396, status(1, 1)},
                     {397, interrupt()},
                     {501, entry(1, 102)},
                     {876, status(2, 2)},
                     {1001, interrupt()}}));
}

TEST_F(CnqBench, DisabledVectorStillGetsItsStatusBlock) {
  EXPECT_EQ(
      notices_for({{10, arm(1)}, {20, completed(1)}}, {{5, ack(0, hsi::VectorControl::kDisable)}}),
      (Notices{{21, entry(0, 101)}, {396, status(1, 1)}}));
}

TEST_F(CnqBench, FullRingHoldsEntriesBackUntilTheHostConsumes) {
  ring_entries = 2;
  // Three CQs fire, and the third fires again while its first entry is still held. The second
  // completion waits a cycle, for the first one's entry.
  EXPECT_EQ(notices_for({{10, arm(1)},
                         {11, arm(2)},
                         {12, arm(3)},
                         {20, completed(1)},
                         {21, completed(2)},
                         {22, completed(3)},
                         {30, arm(3)}},
                        {{500, consumed(1)}, {600, consumed(2)}}),
            (Notices{{21, entry(0, 101)},
                     {23, entry(1, 102)},
                     {396, status(2, 1)},
                     {397, interrupt()},
                     {501, entry(0, 103)},
                     {601, entry(1, 103)},
                     {876, status(4, 2)}}));
  EXPECT_EQ(counter(*cnq, "held_back"), 2);
}

TEST_F(CnqBench, ClosingCountsTheEntriesWrittenAndForgetsHeldOnes) {
  ring_entries = 1;
  EXPECT_EQ(
      notices_for({{10, arm(1)}, {20, completed(1)}, {30, arm(1)}, {40, {Event::Kind::kClose, 1}}},
                  {{500, consumed(1)}}),
      (Notices{{21, entry(0, 101)}, {396, status(1, 1)}, {397, interrupt()}}));
  EXPECT_EQ(*closed, (Timeline<u16>{{40, 1}}));
}

TEST_F(CnqBench, BackPressureDelaysNoticesAndLosesNone) {
  stalled_until = 1000;
  EXPECT_EQ(notices_for({{10, arm(1)}, {20, completed(1)}}),
            (Notices{{999, entry(0, 101)}, {1001, status(1, 1)}, {1003, interrupt()}}));
}

TEST_F(CnqBench, ResizeNeedsAnEmptyRingAndGoesOnFromSlotZero) {
  setups = {{500, {0, 8, true}}, {700, {0, 8, true}}};
  const Notices notices = notices_for(
      {{10, arm(1)}, {10, arm(2)}, {20, completed(1)}, {800, completed(2)}}, {{600, consumed(1)}});
  EXPECT_EQ(notices, (Notices{{21, entry(0, 101)},
                              {396, status(1, 1)},
                              {397, interrupt()},
                              {501, {Cnq::Notice::Kind::kResized, 0, 0}},
                              {701, {Cnq::Notice::Kind::kResized, 0, 1}},
                              {801, entry(0, 102)},
                              {1176, status(2, 2)}}));
}

}  // namespace
}  // namespace qedsim::nic
