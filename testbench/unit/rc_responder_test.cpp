#include "model/transport/rc_responder.h"

#include "model/transport/read_queue.h"
#include "testbench/unit/support.h"

namespace qedsim::transport {
namespace {

using Op = wire::Operation;
using State = ResponderState;

constexpr u32 kPathMtu = 256;
constexpr ResponderResources kAll{true, true, true, true};

struct ResponderRule {
  const char* name;
  std::optional<Op> earlier;  ///< Executed at PSN 0xffffff. Either way, PSN 0 is expected next.
  Op operation;
  u32 psn;
  u32 payload;
  u64 capacity;
  ResponderResources resources;
  State outcome;
  u8 pad = 0;
};

constexpr ResponderRule kResponderRules[] = {
    {"ExpectedPsnPasses", {}, Op::kSendOnly, 0, 8, 8, kAll, State::kChkRkey},
    {"GapIsOutOfSequence", {}, Op::kSendOnly, 1, 8, 8, kAll, State::kErrPsnOutOfSeq},
    {"DuplicateAcrossWrap", {}, Op::kSendOnly, 0xffffff, 8, 8, kAll, State::kDuplicateRequest},
    {"MiddleNeedsFirst", {}, Op::kSendMiddle, 0, 256, 999, kAll, State::kErrMissingOpcodeFirst},
    {"FirstNeedsLast", Op::kSendFirst, Op::kSendOnly, 0, 8, 999, kAll,
     State::kErrMissingOpcodeLastC},
    {"KindsDoNotMix", Op::kSendFirst, Op::kRdmaWriteLast, 0, 8, 264, kAll,
     State::kErrMissingOpcodeLastC},
    {"WriteNeedsPermission",
     {},
     Op::kRdmaWriteOnly,
     0,
     8,
     8,
     {true, false, true, true},
     State::kErrUnsupportedOpcode},
    {"ReservedOpcode", {}, Op{0x1f}, 0, 0, 0, kAll, State::kErrUnsupportedOpcode},
    {"SendNeedsReceive", {}, Op::kSendOnly, 0, 8, 8, {true, true, false, true}, State::kErrRnr},
    {"WriteNeedsNoReceive",
     {},
     Op::kRdmaWriteOnly,
     0,
     8,
     8,
     {true, true, false, true},
     State::kChkRkey},
    {"ImmediateNeedsReceive",
     {},
     Op::kRdmaWriteOnlyWithImmediate,
     0,
     8,
     8,
     {true, true, false, true},
     State::kErrRnr},
    {"ReadNeedsSlot",
     {},
     Op::kRdmaReadRequest,
     0,
     0,
     8,
     {true, true, true, false},
     State::kErrTooManyRdmaAtmReq},
    {"FirstFillsTheMtu", {}, Op::kSendFirst, 0, 252, 999, kAll, State::kErrLength},
    {"SendFitsItsBuffer", Op::kSendFirst, Op::kSendLast, 0, 8, 263, kAll, State::kErrLength},
    {"WriteEndsAtItsLength", Op::kRdmaWriteFirst, Op::kRdmaWriteLast, 0, 8, 265, kAll,
     State::kErrLength},
    {"MiddleFillsTheMtu", Op::kSendFirst, Op::kSendMiddle, 0, 0, 999, kAll, State::kErrLength},
    {"OnlyMayBeEmpty", {}, Op::kSendOnly, 0, 0, 999, kAll, State::kChkRkey},
    {"OnlyStopsAtTheMtu", {}, Op::kSendOnly, 0, 260, 999, kAll, State::kErrLength},
    {"LastStopsAtTheMtu", Op::kSendFirst, Op::kSendLast, 0, 260, 999, kAll, State::kErrLength},
    {"LastMayHoldOneByte", Op::kSendFirst, Op::kSendLast, 0, 1, 999, kAll, State::kChkRkey, 3},
    {"SendLastIsNotEmpty", Op::kSendFirst, Op::kSendLast, 0, 0, 999, kAll, State::kErrLength},
    {"ImmediateIsNoPayload", Op::kSendFirst, Op::kSendLastWithImmediate, 0, 0, 999, kAll,
     State::kErrLength},
    {"InvalidateIsNoPayload", Op::kSendFirst, Op::kSendLastWithInvalidate, 0, 0, 999, kAll,
     State::kErrLength},
    {"WriteLastIsNotEmpty", Op::kRdmaWriteFirst, Op::kRdmaWriteLast, 0, 0, 256, kAll,
     State::kErrLength},
    {"WriteIsAtMostTwoGibibytes",
     {},
     Op::kRdmaWriteFirst,
     0,
     256,
     2_GiB + 1,
     kAll,
     State::kErrLength},
    {"ReadIsAtMostTwoGibibytes",
     {},
     Op::kRdmaReadRequest,
     0,
     0,
     2_GiB + 1,
     kAll,
     State::kErrLength},
    {"ReadHasNoPayload", {}, Op::kRdmaReadRequest, 0, 4, 8, kAll, State::kErrLength},
    {"FirstHasNoPad", {}, Op::kSendFirst, 0, 256, 999, kAll, State::kErrLength, 1},
    {"PadFillsTheLastWord", {}, Op::kSendOnly, 0, 5, 999, kAll, State::kErrLength},
};

using ResponderChecks = testing::TestWithParam<ResponderRule>;

TEST_P(ResponderChecks, EndInTheNamedState) {
  const ResponderRule& rule = GetParam();
  RcResponder rc = RcResponder::expecting({rule.earlier ? 0xffffffU : 0U});
  if (rule.earlier) rc.execute({{.bth = {.operation = *rule.earlier}}, kPathMtu}, kPathMtu);

  const wire::TransportHeaders headers{
      .bth = {.operation = rule.operation, .pad = rule.pad, .psn = rule.psn}};
  const Request request{headers, rule.payload};
  RcResponder::CheckResult objection = rc.check_psn(request);
  if (!objection) objection = rc.check_opcode_sequence(request);
  if (!objection) objection = RcResponder::check_opcode_allowed(request, rule.resources);
  if (!objection) objection = RcResponder::check_resources(request, rule.resources);
  if (!objection) objection = rc.check_length(request, rule.capacity, kPathMtu);
  EXPECT_EQ(name_of(objection.value_or(State::kChkRkey)), name_of(rule.outcome));
}

INSTANTIATE_TEST_SUITE_P(Rc, ResponderChecks, testing::ValuesIn(kResponderRules),
                         [](const auto& row) { return row.param.name; });

TEST(RcResponder, OneNakPerGap) {
  RcResponder rc = RcResponder::expecting({7});
  EXPECT_EQ(rc.refuse(State::kErrPsnOutOfSeq, {9}, 0).nak.value().psn, Psn{7});
  EXPECT_FALSE(rc.refuse(State::kErrPsnOutOfSeq, {10}, 0).nak);
  rc.execute({{.bth = {.operation = Op::kSendOnly}}, 0}, kPathMtu);
  EXPECT_EQ(rc.refuse(State::kErrPsnOutOfSeq, {11}, 0).nak.value().psn, Psn{8});
}

TEST(RcResponder, DuplicateJustAfterTheWrapIsAcknowledgedWithTheLastPsn) {
  EXPECT_EQ(RcResponder::expecting({0}).ack().psn, Psn{0xffffff});
}

TEST(ReadQueue, ReplayReplacesItsReadAndKeepsLaterOnes) {
  ReadQueue queue;
  queue.add({{0}, {.length = 700}, 3});
  queue.add({{3}, {.length = 0}, 1});
  EXPECT_EQ(queue.take_response(kPathMtu).operation, Op::kRdmaReadResponseFirst);
  EXPECT_EQ(queue.take_response(kPathMtu).operation, Op::kRdmaReadResponseMiddle);

  queue.add({.psn = {1}, .source = {.length = 444}, .packets = 2, .is_replay = true});
  EXPECT_EQ(queue.take_response(kPathMtu).psn, Psn{1});
  EXPECT_EQ(queue.take_response(kPathMtu).length, 188);
  EXPECT_EQ(queue.take_response(kPathMtu).operation, Op::kRdmaReadResponseOnly);
  EXPECT_TRUE(queue.empty());
}

}  // namespace
}  // namespace qedsim::transport
