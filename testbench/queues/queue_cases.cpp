// Fences, completions, flushes, SRQs and DPM, on both transports.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

/// Its key passes every check, and then no DMA can be done with it.
hsi::KeyOperation without_pages(hsi::KeyOperation registration) {
  registration.pbl_address = 8;  // No memory is there.
  return registration;
}

LAB_CASE(FencedWriteWaitsForTheReadBeforeIt) {
  Lab::connect(a, b);
  const std::vector<u8> before = b.bytes(0, 16_KiB);
  a.post(1, Opcode::kRead, a.at(64_KiB, 16_KiB), b.at(0));
  a.post(2, Opcode::kWrite, a.at(0, 8), b.at(16_KiB - 8), {.fenced = true});
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(a.bytes(64_KiB, 16_KiB), before);
}

LAB_CASE(FencedWriteSendsWhatTheReadBeforeItFetched) {
  Lab::connect(a, b);
  const std::vector<u8> fetched = b.bytes(0, 16_KiB);
  a.post(1, Opcode::kRead, a.at(64_KiB, 16_KiB), b.at(0));
  a.post(2, Opcode::kWrite, a.at(80_KiB - 8, 8), b.at(100'000), {.fenced = true});
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(b.bytes(100'000, 8), std::vector(fetched.end() - 8, fetched.end()));
}

LAB_CASE(FencedSendIsWithheldIfTheReadBeforeItCouldNotBePlaced) {
  Lab::connect(a, b, {}, {.privileged = true});
  verbs::FastRegion sink(a.domain);
  a.qp().post(1, without_pages(sink.registration(*a.memory)));
  EXPECT_EQ(a.await(1), "1:ok");
  b.receive(7, b.at(0, 8));
  a.post(2, Opcode::kRead, sink.slice(0, 8), b.at(0));
  a.post(3, Opcode::kSend, {}, {}, {.fenced = true});
  EXPECT_EQ(a.await(2), "2:local_qp_operation_error 3:flushed");
  lab.settle();
  for (const verbs::Completion& done : b.cq.poll()) EXPECT_NE(done.status, "ok");
}

LAB_CASE(ReadThatCannotBePlacedTakesTheOnlyErrorEvenIfUnsignalled) {
  Lab::connect(a, b, {}, {.privileged = true});
  verbs::FastRegion sink(a.domain);
  a.qp().post(1, without_pages(sink.registration(*a.memory)));
  a.post(2, Opcode::kRead, a.at(0, 8), b.at(0));
  a.post(3, Opcode::kRead, sink.slice(0, 8), b.at(0), {.signalled = false});
  for (const u64 id : {4, 5}) a.post(id, Opcode::kRead, a.at(0, 8), b.at(0));
  EXPECT_EQ(a.await(5), "1:ok 2:ok 3:local_qp_operation_error 4:flushed 5:flushed");
}

LAB_CASE(SendThatCannotBePlacedTakesTheOnlyError) {
  Lab::connect(b, a, {}, {.privileged = true});
  verbs::FastRegion buffer(b.domain);
  b.qp().post(6, without_pages(buffer.registration(*b.memory)));
  EXPECT_EQ(b.await(1), "6:ok");
  b.receive(7, buffer.slice(0, 8));
  for (const u64 id : {8, 9}) b.receive(id, b.at(0, 8));
  for (const u64 id : {1, 2, 3}) a.post(id, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(b.await(3), "7:local_qp_operation_error 8:flushed 9:flushed");
  EXPECT_EQ(a.await(3), "1:remote_operation_error 2:flushed 3:flushed");
}

LAB_CASE(InvalidateFenceHoldsARegistrationUntilEarlierRequestsHaveSucceeded) {
  const auto is_registered_after_a_refused_write = [&](bool fenced) {
    verbs::FastRegion fast(a.domain);
    Lab::reconnect(a, b, {}, {.privileged = true});
    hsi::Sge wrong = b.at(0);
    wrong.key ^= 1;
    hsi::KeyOperation registration = fast.registration(*a.memory);
    registration.control.invalidate_fence = fenced;
    a.post(1, Opcode::kWrite, a.at(0, 8), wrong);
    a.qp().post(2, registration);
    EXPECT_EQ(a.await(2), "1:remote_access_error 2:flushed");
    Lab::reconnect(a, b);
    a.post(3, Opcode::kWrite, fast.slice(0, 8), b.at(0));
    return a.await(1) == "3:ok";
  };
  EXPECT_FALSE(is_registered_after_a_refused_write(true));
  EXPECT_TRUE(is_registered_after_a_refused_write(false));
}

LAB_CASE(ReadsBeyondTheOrdWaitTheirTurn) {
  Lab::connect(a, b, {.outbound_reads = 1, .inbound_reads = 1});
  for (u64 id = 1; id <= 3; ++id) a.post(id, Opcode::kRead, a.at(id * 64_KiB, 16_KiB), b.at(0));
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ(a.bytes(3 * 64_KiB, 16_KiB), b.bytes(0, 16_KiB));
}

LAB_CASE(RequestsCompleteInOrderAndUnsignalledOnesSilently) {
  Lab::connect(a, b, {}, {.privileged = true});
  verbs::FastRegion fast(a.domain);
  a.post(1, Opcode::kRead, a.at(64_KiB, 64_KiB), b.at(0));
  a.post(2, Opcode::kWrite, a.at(0, 8), b.at(100'000), {.signalled = false});
  a.qp().post(3, fast.registration(*a.memory));
  a.post(4, Opcode::kWrite, a.at(0, 8), b.at(100'008));
  EXPECT_EQ(a.await(3), "1:ok 3:ok 4:ok");
}

LAB_CASE(FaultyRequestFailsAfterThoseBeforeItAndFlushesTheRest) {
  Lab::connect(a, b);
  hsi::Sge stale = a.at(0, 8);
  stale.key ^= 1;
  a.post(1, Opcode::kWrite, a.at(0, 16_KiB), b.at(64_KiB));
  a.post(2, Opcode::kWrite, stale, b.at(0));
  a.post(3, Opcode::kWrite, a.at(0, 8), b.at(0), {.signalled = false});
  EXPECT_EQ(a.await(3), "1:ok 2:local_protection_error 3:flushed");
  EXPECT_EQ(b.bytes(64_KiB, 16_KiB), a.bytes(0, 16_KiB));
}

LAB_CASE(FailedQpFlushesBothQueuesAndWhateverIsPostedLater) {
  Lab::connect(a, b);
  for (const u64 id : {8, 9}) a.receive(id, a.at(0, 8));
  a.qp().disconnect();
  EXPECT_EQ(a.await(2), "8:flushed 9:flushed");
  a.post(1, Opcode::kSend, a.at(0, 8), {}, {.signalled = false});
  EXPECT_EQ(a.await(1), "1:flushed");
  a.receive(10, a.at(0, 8));
  EXPECT_EQ(a.await(1), "10:flushed");
}

LAB_CASE(QpThatWasNeverConnectedFlushesToo) {
  a.add_qp();
  a.receive(9, a.at(0, 8));
  a.qp().disconnect();
  EXPECT_EQ(a.await(1), "9:flushed");
  a.post(1, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(a.await(1), "1:flushed");
}

LAB_CASE(ReceiveThatIsTooShortFailsAndTheNextIsFlushed) {
  Lab::connect(a, b);
  b.receive(7, b.at(0, 8));
  b.receive(8, b.at(0, 100));
  a.post(1, Opcode::kSend, a.at(0, 9));
  EXPECT_EQ(b.await(2), "7:local_length_error 8:flushed");
  EXPECT_EQ(a.await(1), "1:remote_invalid_request");
}

LAB_CASE(SrqServesSeveralQpsAroundItsRing) {
  Lab::connect_to_srq(a, b, 8);
  for (u64 id = 0; id < 200; ++id) {
    const std::array sges{b.at(100'000, 10), b.at(101'000, 10), b.at(102'000, 1500)};
    b.srq->post_receive(id, std::span(sges).last(1 + id % 3));
    const hsi::Sge source = a.at(id, 1100);
    a.qps[id % 2].post_send({.local = {&source, 1}});
    a.await(1);
    ASSERT_EQ(b.await(1), fmt::format("{}:ok", id));
    ASSERT_EQ(b.last.qp_number, b.qps[id % 2].endpoint().qp_number);
    ASSERT_EQ(b.bytes(102'000, 1000), a.bytes(id + id % 3 * 10, 1000));
  }
}

LAB_CASE(SrqTellsOfItsLimitOnce) {
  Lab::connect_to_srq(a, b, 8);
  for (u64 id = 0; id < 4; ++id) b.srq->post_receive(id, {});
  b.srq->arm_limit(3);
  for (const char* expected : {"", "srq_limit", "srq_limit"}) {
    a.post(0, Opcode::kSend, {});
    EXPECT_EQ(lab.events(b.srq->events()), expected);
  }
}

LAB_CASE(ErrorOfOneQpCostsItsSrqOneWqe) {
  Lab::connect_to_srq(a, b, 8);
  const hsi::Sge buffer = b.at(0, 8);
  for (const u64 id : {7, 8}) b.srq->post_receive(id, {&buffer, 1});
  a.post(1, Opcode::kSend, a.at(0, 9));
  EXPECT_EQ(b.await(1), "7:local_length_error");
  a.qps[1].post_send({});
  EXPECT_EQ(b.await(1), "8:ok");
}

LAB_CASE(FailedQpFlushesOnlyTheSrqWqeThatItHasClaimed) {
  Lab::connect_to_srq(a, b, 8);
  const hsi::Sge buffer = b.at(0, 256_KiB);
  for (const u64 id : {7, 8}) b.srq->post_receive(id, {&buffer, 1});
  // Only the first packet of the SEND arrives.
  const auto untouched =
      std::exchange(lab.cables[0].tamper, [sent = 0](wire::Frame& frame) mutable {
        return frame.size() < 1000 || sent++ == 0 ? 1 : 0;
      });
  a.post(1, Opcode::kSend, a.at(0, 16_KiB));
  lab.settle();
  b.qp().disconnect();
  EXPECT_EQ(b.await(1), "7:flushed");
  lab.cables[0].tamper = untouched;
  a.qps[1].post_send({});
  EXPECT_EQ(b.await(1), "8:ok");
}

LAB_CASE(DpmSavesTheFetchForAnIdleQueue) {
  const std::vector<u8> data{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Lab::connect(a, b, {}, {.push = true});
  const u64 pushed = lab.pushed_wqes(0);
  const u64 fetches = lab.count(0, "nic0.wqe_fetch.fetches");
  a.post(1, Opcode::kWrite, {}, b.at(100), {.inline_data = data});
  EXPECT_EQ(a.await(1), "1:ok");
  EXPECT_EQ(b.bytes(100, data.size()), data);
  EXPECT_EQ(lab.pushed_wqes(0), pushed + 1);
  EXPECT_EQ(lab.count(0, "nic0.wqe_fetch.fetches"), fetches);
}

LAB_CASE(DpmOnALoopbackQpIsAPlainDoorbell) {
  const std::vector<u8> data{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  Party near(*lab.hosts[0]);
  Lab::connect(a, near, {}, {.push = true});
  const u64 pushed = lab.pushed_wqes(0);
  a.post(1, Opcode::kWrite, {}, near.at(100), {.inline_data = data});
  EXPECT_EQ(a.await(1), "1:ok");
  EXPECT_EQ(near.bytes(100, data.size()), data);
  EXPECT_EQ(lab.pushed_wqes(0), pushed);
}

}  // namespace
}  // namespace qedsim::sim
