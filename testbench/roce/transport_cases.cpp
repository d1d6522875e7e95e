// RC on the wire. A name that starts with T or Q is a situation that has broken real stacks.
#include "model/transport/credits.h"
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

LAB_CASE(T1PadIsZerosAndCounted) {
  Lab::connect(a, b);
  a.post(1, Opcode::kWrite, a.at(0, 13), b.at(100));
  a.post(2, Opcode::kRead, a.at(200, 1025), b.at(0));
  const u8 beyond = b.region.bytes()[113];
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(b.region.bytes()[113], beyond);
  EXPECT_EQ(lab.packets_of(0).at(0).pad, std::vector<u8>(3));
  EXPECT_EQ(lab.packets_of(1).back().pad, std::vector<u8>(3));
}

LAB_CASE(T2DuplicateAfterTheWrapIsAcknowledgedAndNotExecuted) {
  Lab::connect(a, b, {}, {.first_psn = 0xffffff});
  b.receive(7, b.at(0, 8));
  b.receive(8, b.at(0, 8));
  for (int twice = 0; twice < 2; ++twice) lab.forge_request(b, Operation::kSendOnly, 0xffffff, 8);
  EXPECT_EQ(lab.sent_by(1), "acknowledge@16777215 acknowledge@16777215");
  EXPECT_EQ(b.cq.poll().size(), 1);
}

LAB_CASE(T3DuplicateReadInsideAWriteLeavesItOpen) {
  Lab::connect(a, b, {.mtu = 256});
  const wire::TransportHeaders read{.reth = reth_of(b.at(0, 8))};
  lab.forge_request(b, Operation::kRdmaReadRequest, 0, 0, read);
  lab.forge_request(b, Operation::kRdmaWriteFirst, 1, 256, {.reth = reth_of(b.at(1000, 513))});
  EXPECT_EQ(lab.sent_by(1), "rdma_read_response_only@0");
  lab.forge_request(b, Operation::kRdmaReadRequest, 0, 0, read);
  lab.forge_request(b, Operation::kRdmaWriteMiddle, 2, 256);
  lab.forge_request(b, Operation::kRdmaWriteLast, 3, 1);
  EXPECT_EQ(lab.sent_by(1), "rdma_read_response_only@0 acknowledge@3");
  EXPECT_EQ(b.bytes(1000, 513), std::vector<u8>(513));
}

LAB_CASE(T4EachRetryOfAReadAsksForTheMissingTail) {
  Lab::connect(a, b, {.mtu = 256});
  // The response at 3 is lost in both attempts.
  lab.lose(1, {"rdma_read_response_middle@2", "rdma_read_response_middle@3",
               "rdma_read_response_middle@3"});
  a.post(1, Opcode::kRead, a.at(0, 2000), b.at(50));
  EXPECT_EQ(a.await(1), "1:ok");
  EXPECT_EQ(a.bytes(0, 2000), b.bytes(50, 2000));
  const std::vector<Packet> requests = lab.packets_of(0);
  ASSERT_EQ(requests.size(), 3);
  for (const auto& [attempt, psn] : {std::pair(1U, 2U), std::pair(2U, 3U)}) {
    EXPECT_EQ(requests[attempt].headers.bth.psn, psn);
    EXPECT_EQ(requests[attempt].headers.reth.address, b.at(50 + psn * 256).address);
    EXPECT_EQ(requests[attempt].headers.reth.length, 2000 - psn * 256);
  }
}

LAB_CASE(T5AckBeyondALostReadCompletesOnlyWhatCameBefore) {
  Lab::connect(a, b);
  lab.lose(1, {"rdma_read_response_only@1"});
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  a.post(2, Opcode::kRead, a.at(100, 8), b.at(100));
  a.post(3, Opcode::kWrite, a.at(0, 8), b.at(8));
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ(a.bytes(100, 8), b.bytes(100, 8));
  EXPECT_EQ(lab.sent_by(0),
            "rdma_write_only@0 rdma_read_request@1 rdma_write_only@2 rdma_read_request@1 "
            "rdma_write_only@2");
}

LAB_CASE(T6RepeatedAtomicGetsItsSavedResult) {
  Lab::connect(a, b);
  b.set_word(0, 100);
  lab.lose(1, {"atomic_acknowledge@0"});
  a.post(1, Opcode::kFetchAdd, a.at(0, 8), b.at(0), {.atomic = {.swap_or_add = 5}});
  a.post(2, Opcode::kCompareSwap, a.at(8, 8), b.at(0), {.atomic = {105, 7}});
  a.post(3, Opcode::kCompareSwap, a.at(16, 8), b.at(0), {.atomic = {105, 9}});
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ((std::array{a.word(0), a.word(8), a.word(16), b.word(0)}),
            (std::array<u64, 4>{100, 105, 7, 7}));
}

LAB_CASE(T7EmptyRequestsNeedNoKeyAndCanBeRepeated) {
  Lab::connect(a, b, {.ack_timeout_ms = 1});
  lab.lose(1, {"rdma_read_response_only@0", "acknowledge@1"});
  a.post(1, Opcode::kRead, {}, {0xdead, 0, 0xbeef});
  a.post(2, Opcode::kWrite, {}, {0xdead, 0, 0xbeef});
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(a.qp().query().sq_psn, 2);
}

LAB_CASE(T8RnrDelayOutlastsTheAckTimeout) {
  // Code 20 is 10.24 ms.
  Lab::connect(a, b,
               {.ack_timeout_ms = 1, .retry_count = 0, .rnr_retry_count = 2, .rnr_timer = 20});
  const Time start = lab.cpu.now();
  a.post(1, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(a.await(1), "1:rnr_retry_exceeded");
  EXPECT_EQ((lab.cpu.now() - start) / 100us, 2 * 10240us / 100us);
  EXPECT_EQ(lab.sent_by(1), "rnr_nak20@0 rnr_nak20@0 rnr_nak20@0");
}

LAB_CASE(T9OneLossInALongReadCostsOneRetry) {
  Lab::connect(a, b, {.mtu = 256, .retry_count = 1});
  lab.lose(1, {"rdma_read_response_middle@1"});
  a.post(1, Opcode::kRead, a.at(0, 16_KiB), b.at(0));
  EXPECT_EQ(a.await(1), "1:ok");
  EXPECT_EQ(lab.sent_by(0), "rdma_read_request@0 rdma_read_request@1");
}

LAB_CASE(T10LostTailIsRecoveredByTheTimerWhileRetriesLast) {
  Lab::connect(a, b, {.ack_timeout_ms = 1, .retry_count = 1});
  lab.lose(0, {"rdma_write_last@1"});
  a.post(1, Opcode::kWrite, a.at(0, 1025), b.at(0));
  EXPECT_EQ(a.await(1), "1:ok");
  lab.lose(1, {"acknowledge@2", "acknowledge@2"});
  a.post(2, Opcode::kWrite, a.at(0, 8), b.at(0));
  EXPECT_EQ(a.await(1), "2:retry_exceeded");
}

LAB_CASE(AtomicWriteAndFlushAreAnsweredLikeEmptyReadsAndOnlyOnce) {
  Lab::connect(a, b, {.ack_timeout_ms = 1});
  lab.lose(1, {"rdma_read_response_only@0"});
  a.post(1, Opcode::kAtomicWrite, a.at(0, 8), b.at(64));
  a.post(2, Opcode::kWrite, a.at(8, 8), b.at(64));
  a.post(3, Opcode::kFlush, {}, b.at(0, 256_KiB));
  a.post(4, Opcode::kFlush, {}, {0, 0, b.region.key()},
         {.flush = {wire::Feth::Scope::kRegion, wire::Feth::kPersistence}});
  EXPECT_EQ(a.await(4), "1:ok 2:ok 3:ok 4:ok");
  EXPECT_EQ(b.bytes(64, 8), a.bytes(8, 8));
  a.post(5, Opcode::kFlush, {}, b.at(1, 256_KiB));
  EXPECT_EQ(a.await(1), "5:remote_access_error");
}

LAB_CASE(AtomicsNeedAlignmentPermissionAndTheirKeysRight) {
  Lab::connect(a, b);
  a.post(1, Opcode::kFetchAdd, a.at(0, 8), b.at(4));
  EXPECT_EQ(a.await(1), "1:remote_invalid_request");
  EXPECT_EQ(lab.events(b.qp().events()), "local_invalid_request");

  Lab::reconnect(a, b, {.allow_atomic = false});
  a.post(2, Opcode::kFetchAdd, a.at(0, 8), b.at(0));
  EXPECT_EQ(a.await(1), "2:remote_invalid_request");

  Lab::reconnect(a, b);
  const verbs::MemoryRegion plain(b.domain, *b.memory, {.remote_write = true});
  a.post(3, Opcode::kFetchAdd, a.at(0, 8), plain.slice(0, 0));
  EXPECT_EQ(a.await(1), "3:remote_access_error");
  EXPECT_EQ(lab.events(b.qp().events()), "local_access_error");
}

LAB_CASE(RequesterKeepsToItsOrdAndResponderToItsIrd) {
  Lab::connect(a, b, {.outbound_reads = 1, .inbound_reads = 1});
  for (u64 id = 1; id <= 3; ++id) a.post(id, Opcode::kRead, a.at(0, 16_KiB), b.at(0));
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");

  Lab::reconnect(a, b, {.outbound_reads = 2, .inbound_reads = 1});
  for (u64 id = 1; id <= 2; ++id) a.post(id, Opcode::kRead, a.at(0, 256_KiB), b.at(0));
  EXPECT_EQ(a.await(2), "1:ok 2:remote_invalid_request");
}

LAB_CASE(FastRegistrationIsNotRepeatedWhenTheQpGoesBack) {
  Lab::connect(a, b, {}, {.privileged = true});
  verbs::FastRegion fast(a.domain);
  lab.lose(0, {"rdma_write_only@0"});
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  a.qp().post(2, fast.registration(*a.memory));
  a.post(3, Opcode::kWrite, fast.slice(8, 8), b.at(8));
  EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  EXPECT_EQ(b.bytes(0, 16), a.bytes(0, 16));
}

LAB_CASE(CreditsHoldSendsBackAndAProbeIsOnePacket) {
  for (u8 code = 0; code <= 30; ++code)
    EXPECT_EQ(transport::credit_code_for(transport::credits_of(code)), code);
  EXPECT_EQ(
      (std::array{transport::credits_of(5), transport::credits_of(29), transport::credits_of(30)}),
      (std::array{6U, 24576U, 32768U}));

  Lab::connect(a, b, {.rnr_timer = 14});
  for (u64 id = 0; id < 7; ++id) b.receive(id, b.at(0, 4_KiB));
  a.post(1, Opcode::kWrite, {}, {});
  a.await(1);
  EXPECT_EQ(lab.packets_of(1).at(0).headers.aeth.code, 5);  // 7 rounds down to 6.
  lab.packets_of(0);

  for (u64 id = 0; id < 9; ++id) a.post(id, Opcode::kSend, a.at(0, id < 7 ? 8 : 3000));
  a.await(7);
  EXPECT_THAT(lab.sent_by(0), testing::EndsWith("send_only@7 send_first@8"));
  for (u64 id = 7; id < 9; ++id) b.receive(id, b.at(0, 4_KiB));
  EXPECT_EQ(a.await(2), "7:ok 8:ok");

  Lab::reconnect(a, b, {.use_credits = false});
  a.post(1, Opcode::kWrite, {}, {});
  EXPECT_EQ(lab.packets_of(1).back().headers.aeth.code, wire::kNoCreditCount);
}

LAB_CASE(OpcodesOutOfOrderEndTheConnection) {
  Lab::connect(a, b, {.mtu = 256});
  lab.forge_request(b, Operation::kSendMiddle, 0, 256);
  EXPECT_EQ(lab.sent_by(1), "nak1@0");

  Lab::reconnect(a, b, {.mtu = 256});
  b.receive(7, b.at(0, 1000));
  lab.forge_request(b, Operation::kSendFirst, 0, 256);
  lab.forge_request(b, Operation::kRdmaWriteOnly, 1);
  EXPECT_EQ(lab.sent_by(1), "nak1@1");
  EXPECT_EQ(b.await(1), "7:remote_invalid_request");
}

LAB_CASE(EmptyLastPacketEndsTheConnection) {
  Lab::connect(a, b, {.mtu = 256});
  b.receive(7, b.at(0, 1000));
  lab.forge_request(b, Operation::kSendFirst, 0, 256);
  lab.forge_request(b, Operation::kSendLast, 1);
  EXPECT_EQ(lab.sent_by(1), "nak1@1");
  EXPECT_EQ(b.await(1), "7:local_length_error");

  Lab::reconnect(a, b, {.mtu = 256});
  lab.forge_request(b, Operation::kRdmaWriteFirst, 0, 256, {.reth = reth_of(b.at(0, 256))});
  lab.forge_request(b, Operation::kRdmaWriteLast, 1);
  EXPECT_EQ(lab.sent_by(1), "nak1@1");
}

LAB_CASE(ResponsesKeepToTheLengthRules) {
  using enum wire::Operation;
  using Responses = std::vector<std::pair<Operation, u32>>;
  // The responder's QP is not connected, so only the forged responses come.
  const auto read = [&](u32 length, const Responses& responses) {
    for (Party* party : {&a, &b}) party->qps.clear();
    a.add_qp().connect(b.add_qp().endpoint(), {.mtu = 256});
    a.post(1, Opcode::kRead, a.at(0, length), b.at(0));
    lab.settle();
    for (u32 psn = 0; const auto& [operation, payload] : responses) {
      const wire::Bth bth{
          .operation = operation, .destination_qp = a.qp().endpoint().qp_number, .psn = psn++};
      lab.inject(0, Lab::forge(0, {.bth = bth}, payload));
    }
    return a.await(1);
  };
  EXPECT_EQ(read(0, {{kRdmaReadResponseOnly, 0}}), "1:ok");
  EXPECT_EQ(read(257, {{kRdmaReadResponseFirst, 256}, {kRdmaReadResponseLast, 1}}), "1:ok");
  EXPECT_EQ(read(0, {{kRdmaReadResponseLast, 0}}), "1:bad_response");
  EXPECT_EQ(read(256, {{kRdmaReadResponseFirst, 256}, {kRdmaReadResponseLast, 0}}),
            "1:bad_response");
  EXPECT_EQ(read(257, {{kRdmaReadResponseFirst, 256}, {kRdmaReadResponseLast, 0}}),
            "1:bad_response");
  EXPECT_EQ(read(257, {{kRdmaReadResponseMiddle, 256}, {kRdmaReadResponseLast, 1}}),
            "1:bad_response");
}

LAB_CASE(AckWithPayloadIsMalformed) {
  a.add_qp().connect(b.add_qp().endpoint());
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  const u64 before = lab.count(0, "nic0.parser.dropped_malformed");
  for (const u32 payload : {4U, 0U}) {
    lab.settle();
    EXPECT_TRUE(a.cq.poll().empty());
    const wire::Bth bth{.operation = Operation::kAcknowledge,
                        .destination_qp = a.qp().endpoint().qp_number};
    lab.inject(0, Lab::forge(0, {.bth = bth}, payload));
  }
  EXPECT_EQ(a.await(1), "1:ok");
  EXPECT_EQ(lab.count(0, "nic0.parser.dropped_malformed"), before + 1);
}

LAB_CASE(CopiesOfANakCostNoRetry) {
  Lab::connect(a, b, {.retry_count = 1, .rnr_retry_count = 1});
  for (const wire::Aeth nak :
       {wire::Aeth{wire::AckKind::kNak, 0}, wire::Aeth{wire::AckKind::kRnrNak, 1}}) {
    const u32 psn = a.qp().query().sq_psn;
    lab.lose(0, {fmt::format("rdma_write_only@{}", psn)});
    a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
    lab.settle();
    for (int twice = 0; twice < 2; ++twice) {
      lab.inject(0, Lab::forge(0, {.bth = {.operation = Operation::kAcknowledge,
                                           .destination_qp = a.qp().endpoint().qp_number,
                                           .psn = psn},
                                   .aeth = nak}));
    }
    EXPECT_EQ(a.await(1), "1:ok");
  }
}

LAB_CASE(LateCopyOfAReadWhoseKeyIsGoneHarmsNothing) {
  Lab::connect(a, b);
  hsi::Sge source{};
  {
    const verbs::MemoryRegion lent(b.domain, *b.memory, {.remote_read = true});
    source = lent.slice(0, 8);
    a.post(1, Opcode::kRead, a.at(0, 8), source);
    a.await(1);
  }
  lab.forge_request(b, Operation::kRdmaReadRequest, 0, 0, {.reth = reth_of(source)});
  lab.settle();
  a.post(2, Opcode::kWrite, a.at(0, 8), b.at(0));
  EXPECT_EQ(a.await(1), "2:ok");
}

LAB_CASE(RequestForAnotherAddressIsNotExecuted) {
  verbs::Endpoint wrong = b.add_qp().endpoint();
  b.qp().connect(a.add_qp().endpoint());
  wrong.port.gid.back() = 99;
  a.qp().connect(wrong);
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  EXPECT_EQ(lab.sent_by(1), "");
  EXPECT_NE(b.bytes(0, 8), a.bytes(0, 8));
}

LAB_CASE(GapDrawsOneNak) {
  Lab::connect(a, b);
  for (const u32 psn : {1, 2, 0}) lab.forge_request(b, Operation::kRdmaWriteOnly, psn);
  EXPECT_EQ(lab.sent_by(1), "nak0@0 acknowledge@0");
}

LAB_CASE(BadReceivesFailWithTheirOwnStatus) {
  Lab::connect(a, b);
  b.receive(7, {0, 8, 0x7700});
  a.post(1, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(a.await(1), "1:remote_operation_error");
  EXPECT_EQ(b.await(1), "7:local_protection_error");

  Lab::reconnect(a, b);
  b.receive(7, b.at(0, 7));
  a.post(1, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(b.await(1), "7:local_length_error");
  EXPECT_EQ(a.await(1), "1:remote_invalid_request");

  Lab::reconnect(a, b);
  b.receive(7, {});
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(256_KiB - 7), {.immediate = 1});
  EXPECT_EQ(b.await(1), "7:local_access_error");
  EXPECT_EQ(a.await(1), "1:remote_access_error");

  Lab::reconnect(a, b);
  b.receive(7, b.at(0, 8));
  lab.hosts[1]->memory().find("RQ").back()->bytes()[15] = 7 << 2;  // Seven SGEs.
  a.post(1, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(b.await(1), "7:local_qp_operation_error");
  EXPECT_EQ(a.await(1), "1:remote_operation_error");
}

LAB_CASE(BadSendsFailWithTheirOwnStatus) {
  const auto newest_wqe = [&] { return lab.hosts[0]->memory().find("SQ").back()->bytes(); };
  Lab::connect(a, b);
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  newest_wqe()[7] = newest_wqe()[35] = 0x80;  // The top bytes of the two lengths.
  EXPECT_EQ(a.await(1), "1:local_length_error");

  Lab::reconnect(a, b);
  a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
  newest_wqe()[12] = 11;  // The type that means "invalid".
  EXPECT_EQ(a.await(1), "1:local_qp_operation_error");

  Lab::reconnect(a, b);
  lab.lose(1, {"rdma_read_response_only@0"});
  a.post(1, Opcode::kRead, a.at(0, 8), b.at(0));
  lab.settle();
  lab.inject(0, Lab::forge(0, {.bth = {.operation = Operation::kAtomicAcknowledge,
                                       .destination_qp = a.qp().endpoint().qp_number}}));
  EXPECT_EQ(a.await(1), "1:bad_response");
}

LAB_CASE(QpTalksToAnotherOnItsOwnNicWithoutTheWire) {
  Party near(*lab.hosts[0]);
  Lab::connect(a, near);
  near.receive(7, near.at(0, 10'000));
  a.post(1, Opcode::kSend, a.at(0, 10'000));
  a.post(2, Opcode::kRead, a.at(20'000, 3000), near.at(0));
  EXPECT_EQ(a.await(2), "1:ok 2:ok");
  EXPECT_EQ(a.bytes(20'000, 3000), a.bytes(0, 3000));
  EXPECT_EQ(lab.sent_by(0), "");
}

LAB_CASE(Q7PushedWorkGivesTheSameBytesSooner) {
  const std::vector<u8> data{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const auto send_both = [&](bool push) {
    Lab::reconnect(a, b, {}, {.push = push});
    b.receive(7, b.at(0, 64));
    const Time start = lab.cpu.now();
    a.post(1, Opcode::kSend, {}, {},
           {.inline_data = data, .immediate = 0xa1b2c3d4, .solicited = true});
    a.await(1);
    a.post(2, Opcode::kWrite, a.at(0, 100), b.at(100));
    a.await(1);
    const Time taken = lab.cpu.now() - start;
    std::string text;
    for (const Packet& packet : lab.packets_of(0)) {
      text += wire::describe_transport(packet.headers, packet.payload.size()) +
              std::string(packet.payload.begin(), packet.payload.end());
    }
    return std::pair(text, taken);
  };
  send_both(false);  // Warms the caches.
  const auto [plain, plain_time] = send_both(false);
  const auto [pushed, pushed_time] = send_both(true);
  EXPECT_EQ(pushed, plain);
  EXPECT_THAT(plain, testing::HasSubstr("immediate=0xa1b2c3d4"));
  EXPECT_LT(pushed_time, plain_time - 1us);
}

}  // namespace
}  // namespace qedsim::sim
