// The wire checker's rules, on frames between a requester and a responder with a path MTU of 256.
#include "hal/wire/roce/icrc.h"
#include "sim/checkers/wire/judge.h"
#include "testbench/unit/support.h"

namespace qedsim::wire_rules {
namespace {

using enum wire::Operation;
using Direction = Judge::Direction;

constexpr Judge::QueuePair kAsker{wire::gid_of({10, 0, 0, 1}), 17};
constexpr Judge::QueuePair kAnswerer{wire::gid_of({10, 0, 0, 2}), 34};
/// Scripts count PSNs from here, so that they cross the wrap.
constexpr u32 kStartPsn = 0xfffffe;
constexpr i64 kPatience = 1000;

struct Step {
  wire::TransportHeaders headers;
  u32 bytes = 0;
  u8 fill = 0;
  bool is_damaged = false;
  i64 delay = 1;

  template <class Change>
  Step with(Change change) const {
    Step step = *this;
    change(step);
    return step;
  }
  Step to(u32 qp) const {
    return with([&](Step& s) { s.headers.bth.destination_qp = qp; });
  }
  Step xrc(u32 srq = 0) const {
    return with([&](Step& s) {
      s.headers.bth.service = wire::Service::kXrc;
      s.headers.xrc = {srq};
    });
  }
  Step placed(u32 index, u16 receive = 0, u32 length = 0) const {
    return with([&](Step& s) {
      s.headers.bth.mark_selective(0, false);
      s.headers.placement = {index, receive};
      if (length != 0) s.headers.reth = {0, 1, length};
    });
  }
  /// The bitmap has `bits` in each of its bytes.
  Step sacking(u8 bits, u32 length = 4) const {
    return placed(0).with([&](Step& s) { std::tie(s.fill, s.bytes) = std::pair(bits, length); });
  }
  Step altered() const {
    return with([](Step& s) { s.fill = 1; });
  }
  Step damaged() const {
    return with([](Step& s) { s.is_damaged = true; });
  }
  Step late() const {
    return with([](Step& s) { s.delay = 2 * kPatience; });
  }
};

Step packet(wire::Operation operation, u32 psn, u32 bytes, wire::Reth reth = {}) {
  const wire::OperationTraits traits = wire::traits_of(operation);
  return {{.bth = {.operation = operation,
                   .destination_qp = (traits.is_response() ? kAsker : kAnswerer).number,
                   .ack_request = traits.last && !traits.is_response(),
                   .psn = on_wire(kStartPsn + psn)},
           .reth = reth},
          bytes};
}
Step send(u32 psn) { return packet(kSendOnly, psn, 4); }
Step begin_write(u32 psn, u32 length) { return packet(kRdmaWriteFirst, psn, 256, {0, 1, length}); }
Step middle(u32 psn) { return packet(kRdmaWriteMiddle, psn, 256); }
Step last(u32 psn, u32 bytes) { return packet(kRdmaWriteLast, psn, bytes); }
Step ask(u32 psn, u32 length, u64 from = 0) {
  return packet(kRdmaReadRequest, psn, 0, {from, 1, length});
}
Step reply(wire::Operation operation, u32 psn, u32 bytes, u32 msn = 1) {
  return packet(operation, psn, bytes).with([&](Step& s) { s.headers.aeth.msn = msn; });
}
Step syndrome(u32 psn, u32 msn, u8 kind, u8 code) {
  return reply(kAcknowledge, psn, 0, msn).with([&](Step& s) {
    s.headers.aeth = {wire::AckKind{kind}, code, msn};
  });
}
Step ack(u32 psn, u32 msn) { return syndrome(psn, msn, 0, wire::kNoCreditCount); }
Step nak(u32 psn, u32 msn) { return syndrome(psn, msn, 3, 0); }
Step rnr(u32 psn, u32 msn) { return syndrome(psn, msn, 1, 1); }

constexpr wire::Operation kHead = kRdmaReadResponseFirst;
constexpr wire::Operation kBody = kRdmaReadResponseMiddle;
constexpr wire::Operation kTail = kRdmaReadResponseLast;
constexpr wire::Operation kWhole = kRdmaReadResponseOnly;

std::vector<u8> frame_of(const Step& step, wire::RoceMode mode = wire::RoceMode::kV2Ipv4,
                         u16 vlan = 0) {
  wire::Path path{
      .mode = mode, .vlan = vlan, .source = kAsker.address, .destination = kAnswerer.address};
  if (step.headers.traits().is_response()) std::swap(path.source, path.destination);
  auto [frame, offset] = wire::build_roce(path, step.headers, step.bytes);
  std::ranges::fill(frame.bytes().subspan(offset, step.bytes), step.fill);
  wire::seal_icrc(frame.bytes());
  if (step.is_damaged) frame.bytes().back() ^= 1;
  return as_vector(frame.bytes());
}

/// Where the frames were captured. At a port, and with `kAfterSetup`, the connection is announced.
enum class Place { kResponder, kLiveResponder, kRequester, kLiveRequester, kAfterSetup, kAnywhere };
using enum Place;

/// Returns each violation as its frame's number and its rule.
std::string verdict_on(Place place, const std::vector<Step>& steps, wire::RoceMode mode, u16 vlan) {
  std::string verdict;
  const bool is_at_port = place < kAfterSetup;
  const Port port{kPatience, place == kLiveResponder || place == kLiveRequester};
  Judge judge(
      [&](const Violation& one) {
        verdict += fmt::format("{}{} {}", verdict.empty() ? "" : ", ", one.frame.number,
                               name_of(one.rule));
      },
      is_at_port ? std::optional(port) : std::nullopt);
  const auto direction = [&](bool is_answer) {
    if (!is_at_port) return Direction::kUnknown;
    return is_answer == (place < kRequester) ? Direction::kSent : Direction::kReceived;
  };
  if (place != kAnywhere) judge.announce(kAsker, kAnswerer, kStartPsn, 256, direction(false));
  Stamp stamp;
  for (const Step& step : steps) {
    stamp = {stamp.number + 1, stamp.nanoseconds + step.delay};
    judge.take({stamp, frame_of(step, mode, vlan)}, direction(step.headers.traits().is_response()));
  }
  judge.finish(stamp.nanoseconds + 2 * kPatience);
  return verdict;
}

struct Script {
  const char* name;
  Place place;
  std::vector<Step> steps;
  const char* verdict = "";
};

// clang-format off
std::vector<Script> responder_scripts() {
  return {
    {"SackOfWhatHasArrived", kResponder, {send(1).placed(0, 1), send(9).placed(0, 9), send(17).placed(0, 17), send(25).placed(0, 25), ack(~0U, 0).sacking(2)}},
    {"SackOfWhatHasNot", kResponder, {send(1).placed(0, 1), ack(~0U, 0).sacking(2)}, "2 sack"},
    {"SackLongerThanTheWindow", kResponder, {send(0).placed(0), ack(0, 1).sacking(0, 260)}, "2 payload_length"},
    {"SelectiveDuplicateReadNeedsOnlyAnAck", kResponder, {ask(0, 4).placed(0), reply(kWhole, 0, 4), ask(0, 4).placed(0), ack(0, 1), ask(0, 4).placed(0), ack(0, 1), ask(0, 4).placed(0), ack(0, 1)}},
    {"RepairOfAReadBeforeTheCapture", kAnywhere, {ask(3, 256, 768).placed(0).with([](Step& s) { s.headers.bth.repair = true; }), reply(kBody, 3, 256).placed(0)}},
    {"SelectiveResendWithAnotherReach", kAnywhere, {send(0).placed(0), send(0).placed(0).with([](Step& s) { s.headers.placement.reach = 1; })}},
    {"SelectiveWriteOutOfOrder", kAnywhere, {begin_write(0, 600).placed(0), last(2, 88).placed(2, 0, 600), middle(1).placed(1, 0, 600)}},
    {"FirstPacketWithAnIndex", kAnywhere, {send(0).placed(1)}, "1 placement"},
    {"IndexBeyondTheReth", kAnywhere, {middle(2).placed(2, 0, 600)}, "1 placement"},
    {"IndexSkipped", kAnywhere, {begin_write(0, 999).placed(0), middle(1).placed(2, 0, 999)}, "2 placement"},
    {"RethChanged", kAnywhere, {begin_write(0, 999).placed(0), middle(1).placed(1, 0, 998)}, "2 placement"},
    {"ReceiveNumberStands", kAnywhere, {send(0).placed(0, 4), send(1).placed(0, 4)}, "2 placement"},
    {"BeyondTheWindow", kRequester, {send(0).placed(0), send(2047).placed(0), send(2048).placed(0, 1)}, "3 window"},
    {"CoalescedAck", kResponder, {send(0), send(1), send(2), ack(2, 3)}},
    {"CreditsBeforeAnyRequest", kResponder, {ack(~0U, 0), send(0), ack(0, 1)}},
    {"AckOfUnsent", kResponder, {send(0), ack(1, 1)}, "2 ack_unsent"},
    {"AckBeforeTheFirstPsn", kResponder, {send(0), ack(~5U, 1)}, "2 ack_unsent"},
    {"AckOfDamagedRequest", kResponder, {send(0).damaged(), ack(0, 1)}, "2 ack_unsent"},
    {"AckAcrossGap", kResponder, {send(0), send(2), ack(2, 2)}, "3 ack_gap"},
    {"NakAndRecovery", kResponder, {send(0), send(2), nak(1, 1), send(1), send(2), ack(2, 3)}},
    {"NakOfRequestDroppedInside", kResponder, {send(0), send(1), send(2), nak(1, 1)}},
    {"NakLeavesAfterTheGapHasClosed", kResponder, {send(1), send(0), nak(0, 0)}},
    {"NakOfTheReceivedPsn", kResponder, {send(0), send(2), nak(2, 1)}, "3 nak_psn"},
    {"NakOfAcknowledgedPsn", kResponder, {send(0), ack(0, 1), send(2), nak(0, 1)}, "4 nak_psn"},
    {"NakOfDuplicate", kResponder, {send(0), ack(0, 1), send(0), nak(1, 1)}, "4 nak_cause"},
    {"SecondNak", kResponder, {send(1), nak(0, 0), send(2), nak(0, 0)}, "4 nak_repeated"},
    {"NakAgainAfterRnr", kResponder, {send(1), nak(0, 0), send(0), rnr(0, 0), send(1), nak(0, 0)}},
    {"RnrOfUnsent", kResponder, {send(0), rnr(1, 1)}, "2 nak_psn"},
    {"ReservedKind", kResponder, {send(0), syndrome(0, 1, 2, 0)}, "2 syndrome"},
    {"ReservedNakCode", kResponder, {send(0), syndrome(0, 0, 3, 5)}, "2 syndrome"},
    {"WrongQp", kResponder, {send(0), ack(0, 1).to(34)}, "2 wrong_qp"},
    {"MsnStuck", kResponder, {send(0), ack(0, 0)}, "2 msn"},
    {"MsnCountsPackets", kResponder, {begin_write(0, 300), last(1, 44), ack(1, 2)}, "3 msn"},
    {"MsnCountsDuplicates", kResponder, {send(0), ack(0, 1), send(0), ack(0, 2)}, "4 msn"},
    {"MsnLeadsThePsn", kResponder, {send(0), send(1), ack(0, 2), ack(1, 2)}},
    {"MsnGoesBack", kResponder, {send(0), send(1), send(2), ack(0, 3), ack(1, 2)}, "5 msn"},
    {"UnansweredTwice", kResponder, {send(0), send(0).late()}},
    {"UnansweredThrice", kResponder, {send(0), send(0).late(), send(0).late()}, "3 unanswered"},
    {"AnsweredSlowly", kResponder, {send(0), send(0), send(0), ack(0, 1)}},
    {"DuplicateUnanswered", kResponder, {send(0), ack(0, 1), send(0), send(0), send(0)}, "5 unanswered"},
    {"ReadOnlyAcknowledged", kResponder, {ask(0, 4), ack(0, 1), ask(0, 4), ack(0, 1), ask(0, 4), ack(0, 1)}, "5 unanswered"},
    {"NoAnswerOwedBeyondGap", kResponder, {send(1), nak(0, 0), send(1), send(1), send(1)}},
    {"LivePeerMayHaveGone", kLiveResponder, {send(0), send(0).late(), send(0).late()}},
    {"Read", kResponder, {ask(0, 600), reply(kHead, 0, 256, 0), reply(kBody, 1, 256), reply(kTail, 2, 88)}},
    {"ReadReissued", kResponder, {ask(0, 600), reply(kHead, 0, 256), ask(1, 344, 256), reply(kHead, 1, 256), reply(kTail, 2, 88)}},
    {"ReadTooShort", kResponder, {ask(0, 300), reply(kHead, 0, 256), reply(kTail, 1, 40)}, "3 read_length"},
    {"ReadStartsWithMiddle", kResponder, {ask(0, 300), reply(kBody, 0, 256)}, "2 response_opcode"},
    {"ReadEndsEarly", kResponder, {ask(0, 600), reply(kHead, 0, 256), reply(kTail, 1, 256)}, "3 response_opcode"},
    {"ReadIgnoresTheMtu", kResponder, {ask(0, 600), reply(kWhole, 0, 600)}, "2 path_mtu"},
    {"ResponseToSend", kResponder, {send(0), reply(kWhole, 0, 4)}, "2 response_opcode"},
    {"Atomic", kResponder, {packet(kFetchAdd, 0, 0), reply(kAtomicAcknowledge, 0, 0)}},
    {"AtomicAnsweredAsRead", kResponder, {packet(kFetchAdd, 0, 0), reply(kWhole, 0, 8)}, "2 response_opcode"},
    {"XrcRead", kResponder, {ask(0, 300).xrc(1), reply(kHead, 0, 256).xrc(), reply(kTail, 1, 44).xrc()}},
    {"XrcAckOfUnsent", kResponder, {send(0).xrc(1), ack(1, 1).xrc()}, "2 ack_unsent"},
    {"XrcAnsweredAsRc", kResponder, {send(0).xrc(1), ack(0, 1)}, "2 response_opcode"},
    {"XrcUnanswered", kResponder, {send(0).xrc(), send(0).xrc().late(), send(0).xrc().late()}, "3 unanswered"},
    {"RequesterIsNotJudged", kResponder, {middle(0), send(1).damaged()}},
  };
}

std::vector<Script> requester_scripts() {
  return {
    {"Write", kRequester, {begin_write(0, 600), middle(1), last(2, 88), ask(3, 513), send(6)}},
    {"MiddleWithNoFirst", kRequester, {middle(0)}, "1 opcode_sequence"},
    {"MessageNotEnded", kRequester, {begin_write(0, 600), send(1)}, "2 opcode_sequence"},
    {"WriteEndsAsSend", kRequester, {begin_write(0, 260), packet(kSendLast, 1, 4)}, "2 opcode_sequence"},
    {"WriteTooShort", kRequester, {begin_write(0, 600), last(1, 88)}, "2 write_length"},
    {"WriteTooLong", kRequester, {begin_write(0, 300), middle(1)}, "2 write_length"},
    {"FirstBelowAnyMtu", kRequester, {packet(kSendFirst, 0, 200)}, "1 payload_length"},
    {"FirstAboveTheMtu", kRequester, {packet(kSendFirst, 0, 512)}, "1 path_mtu"},
    {"EmptyLast", kRequester, {packet(kSendFirst, 0, 256), packet(kSendLast, 1, 0)}, "2 payload_length"},
    {"ReadWithPayload", kRequester, {packet(kRdmaReadRequest, 0, 4)}, "1 payload_length"},
    {"ReservedOpcode", kRequester, {packet(wire::Operation{0x1f}, 0, 0)}, "1 opcode"},
    {"WrongIcrc", kRequester, {send(0).damaged()}, "1 icrc"},
    {"ReadTakesOnePsn", kRequester, {ask(0, 600), send(1)}, "2 resend_differs"},
    {"StartsBeforeTheFirstPsn", kRequester, {send(~0U)}, "1 psn_sequence"},
    {"SkipsPsn", kRequester, {send(0), send(2), nak(1, 1)}, "2 psn_sequence"},
    {"SkipsPsnAgain", kRequester, {send(0), send(2), nak(1, 1), send(2)}, "2 psn_sequence"},
    {"DropsRequestInside", kRequester, {send(0), send(2), nak(1, 1), send(1), send(2)}},
    {"RequestsUnderWayFollowNak", kRequester, {send(0), send(1), nak(0, 0), send(2), send(3), send(0)}},
    {"GoesBackToTheMessagesStart", kRequester, {begin_write(0, 600), middle(1), last(2, 88), nak(1, 0), begin_write(0, 600), middle(1)}},
    {"GoesBackTooLittle", kRequester, {send(0), send(1), nak(0, 0), send(1)}, "4 go_back"},
    {"LiveResendLostInside", kLiveRequester, {send(0), send(1), nak(0, 0), send(1), send(0)}},
    {"NeverGoesBack", kRequester, {send(0), send(1), nak(0, 0), send(2)}, "3 go_back"},
    {"LiveRequesterMayHaveGone", kLiveRequester, {send(0), send(1), nak(0, 0)}},
    {"NakDroppedInside", kRequester, {send(0), send(1), nak(0, 0), send(0).late()}},
    {"IgnoresEveryNak", kRequester, {send(0), send(1), nak(0, 0), send(0).late(), send(1), send(2), send(3), nak(2, 2), send(2).late(), send(3), send(4), send(5), nak(4, 4), send(4).late()}, "14 go_back"},
    {"RateLimitDelaysEveryResend", kRequester, {send(0), send(1).late(), nak(0, 0), send(0).late(), send(1), send(2), send(3), nak(2, 2), send(2).late(), send(3), send(4), send(5), nak(4, 4), send(4).late()}},
    {"StaleNak", kRequester, {send(0), send(1), ack(1, 2), nak(0, 0), send(2)}},
    {"NakDuringRetry", kRequester, {send(0), send(1), send(0), nak(0, 0), send(1)}},
    {"ResendOfOtherBytes", kRequester, {send(0), send(0).altered()}, "2 resend_differs"},
    {"BufferReusedAfterAck", kRequester, {send(0), ack(0, 1), send(0).altered()}},
    {"ReadReissuedAtWrongAddress", kRequester, {ask(0, 600), ask(1, 344)}, "2 resend_differs"},
    {"XrcMessagesNameTheirOwnSrqs", kRequester, {begin_write(0, 300).xrc(1), last(1, 44).xrc(1), send(2).xrc(2)}},
    {"XrcMessageChangesItsSrq", kRequester, {begin_write(0, 300).xrc(1), last(1, 44).xrc(2)}, "2 opcode_sequence"},
    {"XrcResendToAnotherSrq", kRequester, {send(0).xrc(1), send(0).xrc(2)}, "2 resend_differs"},
    {"RequestsToWrongQp", kRequester, {send(0).to(35), send(1).to(35)}, "1 wrong_qp"},
  };
}

std::vector<Script> capture_scripts() {
  return {
    {"StartsMidMessage", kAnywhere, {middle(5), last(6, 8), ack(6, 90), send(7), ack(7, 91)}},
    {"StartsMidResend", kAnywhere, {send(5), ack(5, 6), ack(9, 10), send(10), ack(10, 11)}},
    {"StartsAtReissuedRead", kAnywhere, {ask(1, 344, 256), reply(kBody, 1, 256), reply(kTail, 2, 88)}},
    {"OnlyAnswers", kAnywhere, {ack(6, 90), nak(7, 90), nak(7, 90), reply(kTail, 9, 4)}},
    {"OnlyRequestsWithNoMtu", kAnywhere, {ask(0, 600), ask(3, 600), ask(1, 344, 256), send(6)}},
    {"Reordered", kAnywhere, {begin_write(0, 600), last(2, 88), middle(1), ack(2, 1), nak(1, 0)}},
    {"MissedRequest", kAfterSetup, {send(0), send(2), ack(2, 3), ack(3, 4), send(4), ack(4, 5)}},
    {"AckCapturedBeforeItsRequest", kAfterSetup, {ack(0, 1), send(0), send(1), ack(1, 2)}},
    {"NakDuplicatedOnTheWay", kAfterSetup, {send(1), nak(0, 0), nak(0, 0)}},
    {"QpNumberReused", kAnywhere, {send(0), ack(0, 1), ask(0, 4), reply(kWhole, 0, 4), send(0x400000)}},
    {"NakForALatePacketOfTheConnectionBefore", kAnywhere, {send(0x400000), send(0), ack(0, 1), nak(1, 1)}},
    {"NakWhoseCauseALossyCaptureHasMissed", kAfterSetup, {send(0), send(2), ack(2, 3), nak(3, 3)}},
    {"NakWithNoCauseInAWholeCapture", kAnywhere, {send(0), ack(0, 1), nak(1, 1)}, "3 nak_cause"},
    {"SelectiveCaptureStartsAtARepairOfTheFirstMessage", kAnywhere, {send(0).placed(0), ack(0, 1).placed(0), ack(2, 1).placed(0)}},
    {"RepairWhoseRequestWasMissed", kAfterSetup, {ask(0, 768).placed(0), reply(kWhole, 1, 256).placed(0).with([](Step& s) { s.headers.bth.repair = true; })}},
    {"QpNumberReusedWithNoAnswersSeen", kAnywhere, {send(0), send(1), send(0), send(1).altered(), ask(0, 4)}},
    {"ResendDiffersWithNoAnswersSeen", kAnywhere, {send(0), send(1), send(1).altered()}, "3 resend_differs"},
    {"ReadOverlapsLaterRequest", kAfterSetup, {send(1), ask(0, 600)}, "2 resend_differs"},
    {"TwoQpsWithTheSamePsns", kAnywhere, {send(0), ask(0, 4).to(35), reply(kWhole, 0, 4).to(18), ack(0, 1)}},
    {"OwnAnswersAppearLater", kAnywhere, {send(0), reply(kWhole, 0, 4).to(18), ack(0, 1)}},
    {"QpNumberReusedWithAnotherMtu", kAnywhere, {packet(kSendFirst, 0, 256), packet(kSendLast, 1, 4), packet(kSendOnly, 50, 600)}},
    {"RivalQpAppearsLater", kAnywhere, {send(0), reply(kWhole, 0, 4).to(18), ask(1, 4).to(35)}},
    {"TwoQpsFarApart", kAnywhere, {send(0), ask(90'000, 8).to(35), reply(kWhole, 90'000, 4).to(18), ack(0, 1)}, "3 read_length"},
    {"AckOfUnsentWithNoNewMessage", kAnywhere, {send(0), ack(0, 1), send(1), ack(5, 2)}, "4 ack_unsent"},
    {"AckRefutedLater", kAfterSetup, {send(0), ack(5, 6), send(1), ack(1, 2)}, "2 ack_unsent"},
    {"MsnJumps", kAnywhere, {send(5), ack(5, 90), send(6), ack(6, 92)}, "4 msn"},
    {"NakWithNoCause", kAfterSetup, {send(0), nak(1, 1)}, "2 nak_cause"},
    {"AnswerToWrongQp", kAfterSetup, {send(0), ack(0, 1).to(18)}, "2 wrong_qp"},
    {"PsnSkippedWithinWrite", kAnywhere, {begin_write(0, 600), middle(1), last(3, 88)}, "3 opcode_sequence"},
    {"MtuChanges", kAnywhere, {packet(kSendFirst, 0, 256), packet(kSendMiddle, 1, 512)}, "2 path_mtu"},
    {"MtuLearntFromResponse", kAnywhere, {ask(0, 600), send(3), reply(kHead, 0, 256), reply(kTail, 2, 80)}, "4 read_length"},
  };
}
// clang-format on

using WireRules = testing::TestWithParam<Script>;

TEST_P(WireRules, GiveTheVerdict) {
  const Script& script = GetParam();
  for (const auto mode : {wire::RoceMode::kV1, wire::RoceMode::kV2Ipv4, wire::RoceMode::kV2Ipv6}) {
    for (const u16 vlan : {u16{0}, u16{5}}) {
      EXPECT_EQ(verdict_on(script.place, script.steps, mode, vlan), script.verdict)
          << name_of(mode);
    }
  }
}

constexpr auto kScriptName = [](const auto& row) { return row.param.name; };
INSTANTIATE_TEST_SUITE_P(Responder, WireRules, testing::ValuesIn(responder_scripts()), kScriptName);
INSTANTIATE_TEST_SUITE_P(Requester, WireRules, testing::ValuesIn(requester_scripts()), kScriptName);
INSTANTIATE_TEST_SUITE_P(Capture, WireRules, testing::ValuesIn(capture_scripts()), kScriptName);

TEST(WireRulesOfCutFrames, NoSnapshotLengthMakesAViolation) {
  for (const auto mode : {wire::RoceMode::kV1, wire::RoceMode::kV2Ipv4, wire::RoceMode::kV2Ipv6}) {
    std::vector<u8> frame = frame_of(begin_write(0, 600).altered(), mode, 5);
    for (u32 missing = 1; missing <= frame.size(); ++missing) {
      frame[frame.size() - missing] = 0;
      const Inspection seen = inspect({{}, frame, missing}, true);
      EXPECT_FALSE(seen.violation) << seen.violation->text();
      EXPECT_EQ(seen.packet.has_value(), missing <= 256 + wire::kIcrcBytes) << missing;
    }
  }
}

}  // namespace
}  // namespace qedsim::wire_rules
