#include "model/transport/go_back_n_requester.h"

#include "hal/hsi/limits.h"
#include "model/transport/peer_wait.h"
#include "testbench/unit/support.h"

namespace qedsim::transport {
namespace {

using hsi::RequesterStatus;
using wire::AckKind;

constexpr RetryLimits kLimits{2, 1};
constexpr wire::Aeth kPlainAck{AckKind::kAck, wire::kNoCreditCount};
constexpr wire::Aeth kSequenceNak{AckKind::kNak, 0};

constexpr RequestShape write_of(u32 packets) {
  return RequestShape{packets, 3, RequestKind::kAcknowledged, 1};
}
constexpr RequestShape read_of(u32 packets) {
  return RequestShape{packets, 3, RequestKind::kDrawsResponse, 1};
}
constexpr RequestShape send_of(u32 packets) {
  return RequestShape{packets, 3, RequestKind::kNeedsReceive, 1};
}

struct Sender {
  GoBackNRequester rc;
  SendQueueState requests;
};

Sender having_sent(const std::vector<RequestShape>& shapes, Psn first = {0}) {
  Sender sender{GoBackNRequester::starting_at(first)};
  sender.requests.post(static_cast<u16>(shapes.size()));
  for (const RequestShape shape : shapes) {
    while (!sender.rc.send(sender.requests, shape, 16).last) {
    }
  }
  return sender;
}

TEST(RcRequester, OneAckCompletesAllBeforeItAcrossTheWrap) {
  auto [rc, requests] = having_sent({write_of(2), write_of(3), write_of(1)}, {0xfffffe});
  rc.on_ack(requests, {2}, kPlainAck, kLimits);
  EXPECT_TRUE(requests.take_signalled());
  EXPECT_EQ(requests.completed(), 2);
  EXPECT_TRUE(rc.awaits_answer());
  EXPECT_FALSE(rc.on_ack(requests, {0xffffff}, kPlainAck, kLimits).progressed);  // Old.
  EXPECT_FALSE(rc.on_ack(requests, {4}, kPlainAck, kLimits).progressed);         // Never sent.
}

TEST(RcRequester, SequenceNakGoesBackToItsPsn) {
  auto [rc, requests] = having_sent({write_of(4), write_of(1)});
  EXPECT_TRUE(rc.on_ack(requests, {2}, kSequenceNak, kLimits).cursor_moved);
  const PacketPlan plan = rc.send(requests, write_of(4), 16);
  EXPECT_EQ(plan.psn, Psn{2});
  EXPECT_EQ(plan.index, 2);
  EXPECT_TRUE(plan.is_resend);
}

TEST(RcRequester, AckNeverCompletesARead) {
  auto [rc, requests] = having_sent({write_of(1), read_of(1), write_of(1)});
  EXPECT_TRUE(rc.on_ack(requests, {2}, kPlainAck, kLimits).retried);
  EXPECT_EQ(requests.completed(), 1);
  EXPECT_EQ(rc.send(requests, read_of(1), 16).psn, Psn{1});
}

TEST(RcRequester, OneLostResponseCostsOneRetryAndAsksForTheTail) {
  auto [rc, requests] = having_sent({read_of(10)});
  std::optional<u32> index;
  Reaction first = rc.on_read_response(requests, {0}, kLimits, index);
  ASSERT_EQ(index, 0);
  rc.accept_read_response(requests, first);

  index.reset();
  EXPECT_TRUE(rc.on_read_response(requests, {2}, kLimits, index).retried);
  for (u32 psn = 3; psn < 10; ++psn)
    EXPECT_FALSE(rc.on_read_response(requests, {psn}, kLimits, index).retried);
  EXPECT_FALSE(index);
  EXPECT_EQ(rc.send(requests, read_of(10), 16).index, 1);
}

TEST(RcRequester, RetriesRunOutOnlyWithoutProgress) {
  auto [rc, requests] = having_sent({write_of(1), write_of(1)});
  rc.on_timeout(requests, kLimits);
  rc.on_timeout(requests, kLimits);
  rc.on_ack(requests, {0}, kPlainAck, kLimits);
  EXPECT_EQ(rc.on_timeout(requests, kLimits).failure, RequesterStatus::kOk);
  EXPECT_EQ(rc.on_timeout(requests, kLimits).failure, RequesterStatus::kOk);
  EXPECT_EQ(rc.on_timeout(requests, kLimits).failure, RequesterStatus::kRetryExceeded);
}

TEST(RcRequester, RnrNakGivesItsDelayAndSpendsItsOwnCount) {
  auto [rc, requests] = having_sent({write_of(1)});
  EXPECT_EQ(rc.on_ack(requests, {0}, {AckKind::kRnrNak, 12}, kLimits).rnr_delay, Time{640us});
  EXPECT_EQ(rc.on_ack(requests, {0}, {AckKind::kRnrNak, 12}, kLimits).failure,
            RequesterStatus::kRnrRetryExceeded);
}

TEST(RcRequester, RnrDelaysAreThoseOfTheSpecification) {
  const std::map<u8, Time> table{{0, 655'360us}, {1, 10us}, {2, 20us},    {3, 30us},
                                 {4, 40us},      {5, 60us}, {14, 1280us}, {31, 491'520us}};
  for (const auto& [code, delay] : table) EXPECT_EQ(rnr_delay_of(code), delay) << int{code};
}

TEST(RcRequester, ReadsWaitForTheirLimitAndFencesForReads) {
  using enum hsi::RequestType;
  const auto [rc, requests] = having_sent({read_of(1), read_of(1)});
  EXPECT_TRUE(requests.must_wait({.type = kRead}, rc.reads(), 2));
  EXPECT_FALSE(requests.must_wait({.type = kRead}, rc.reads(), 3));
  EXPECT_FALSE(requests.must_wait({.type = kWrite}, rc.reads(), 2));
  EXPECT_TRUE(requests.must_wait({.type = kWrite, .read_fence = true}, rc.reads(), 2));
}

TEST(RcRequester, AtMostHalfThePsnSpaceIsOutstanding) {
  const auto may_write_after = [](RequestShape read) {
    const auto [rc, requests] = having_sent({read});
    return rc.may_send(requests, write_of(1));
  };
  EXPECT_TRUE(may_write_after(read_of(Psn::kWindow - 1)));
  EXPECT_FALSE(may_write_after(read_of(Psn::kWindow)));
}

TEST(RcRequester, EveryPacketAsksForAnAckFromARetryUntilProgress) {
  auto [rc, requests] = having_sent({write_of(100)});
  rc.on_timeout(requests, kLimits);
  for (int packet = 0; packet < 3; ++packet)
    EXPECT_TRUE(rc.send(requests, write_of(100), 16).ack_request);
  rc.on_ack(requests, {0}, kPlainAck, kLimits);
  EXPECT_FALSE(rc.send(requests, write_of(100), 16).ack_request);

  rc.on_ack(requests, {2}, kSequenceNak, kLimits);
  EXPECT_TRUE(rc.send(requests, write_of(100), 16).ack_request);
}

TEST(RcRequester, BacksOffOnlyWhileAGapIsOpen) {
  constexpr RetryLimits kMost{7, 7};
  auto [rc, requests] = having_sent({write_of(100)});
  rc.on_timeout(requests, kMost);
  EXPECT_EQ(rc.recovery().longest_backoff(100), 0);
  rc.on_ack(requests, {2}, kSequenceNak, kMost);
  for (const Cycle longest : {50, 100, 150, 200, 250, 300, 300}) {
    EXPECT_EQ(rc.recovery().longest_backoff(100), longest);
    rc.on_timeout(requests, kMost);
  }
  rc.on_ack(requests, {2}, kPlainAck, kMost);
  rc.on_timeout(requests, kMost);
  EXPECT_EQ(rc.recovery().longest_backoff(100), 0);
}

TEST(RcRequester, RetriesAreShortOnceItHasTimedOut) {
  auto [rc, requests] = having_sent({write_of(1000)});
  const auto burst = [](GoBackNRequester& sender, SendQueueState& sent) {
    u32 packets = 0;
    for (; sent.cursor() == 0 && sender.may_send(sent, write_of(1000)); ++packets)
      sender.send(sent, write_of(1000), 16);
    return packets;
  };
  rc.on_ack(requests, {10}, kSequenceNak, kLimits);
  EXPECT_EQ(burst(rc, requests), 990);
  rc.on_timeout(requests, kLimits);
  EXPECT_EQ(burst(rc, requests), 256);
  EXPECT_TRUE(rc.awaits_answer());
  rc.on_ack(requests, {10}, kPlainAck, kLimits);
  EXPECT_EQ(burst(rc, requests), 990 - 256);
}

TEST(RcRequester, AWholeSendQueueMayBeInFlight) {
  auto [rc, requests] = having_sent(std::vector(hsi::kMaxWqes - 1, write_of(2)));
  EXPECT_TRUE(rc.may_send(requests, write_of(2)));
  rc.on_ack(requests, {2001}, kSequenceNak, kLimits);
  EXPECT_EQ(requests.completed(), 1000);
  EXPECT_EQ(requests.cursor_position(), 3000);
  EXPECT_TRUE(requests.is_unchanged(write_of(2)));
  EXPECT_FALSE(requests.is_unchanged(write_of(3)));
  rc.on_ack(requests, {2 * (hsi::kMaxWqes - 1) - 1}, kPlainAck, kLimits);
  EXPECT_TRUE(requests.is_drained());
}

TEST(RcRequester, SendsInFlightUseUpCreditsButForOneThatIsPartlyAcknowledged) {
  const auto may_send_after = [](u8 credits) {
    auto [rc, requests] = having_sent({send_of(1), send_of(2), write_of(1), send_of(1)});
    const wire::Aeth ack{AckKind::kAck, credits};
    rc.on_ack(requests, {1}, ack, kLimits);
    rc.take_credits(requests, {1}, ack);
    return rc.may_send(requests, send_of(1));
  };
  EXPECT_FALSE(may_send_after(1));
  EXPECT_TRUE(may_send_after(2));
}

TEST(PeerWait, CountsFromTheOldestUnansweredPacketThatHasLeft) {
  PeerWait wait;
  wait.restart({0xfffff0}, 10);
  EXPECT_EQ(wait.since(), std::nullopt);
  wait.on_departure({0}, 11, 100);
  wait.on_departure({16}, 12, 200);
  EXPECT_EQ(wait.since(), 100);
  wait.on_progress({16});
  EXPECT_EQ(wait.since(), std::nullopt);
  wait.on_departure({32}, 13, 300);
  EXPECT_EQ(wait.since(), 300);
}

TEST(PeerWait, PacketsBuiltBeforeARetryDoNotCount) {
  PeerWait wait;
  wait.restart({5}, 50);
  wait.on_departure({32}, 49, 100);
  EXPECT_EQ(wait.since(), std::nullopt);
  wait.on_departure({6}, 51, 200);
  EXPECT_EQ(wait.since(), 200);
}

}  // namespace
}  // namespace qedsim::transport
