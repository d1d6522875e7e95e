// QP states, SRQs, CQs and doorbells.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

LAB_CASE(Q1Q2ErrorFlushesEveryRequestAndAnyPostedLater) {
  Lab::connect(a, b);
  a.receive(9, a.at(0, 8));
  for (const u64 id : {1, 2}) a.post(id, Opcode::kSend, a.at(0, 8), {}, {.signalled = id == 2});
  a.qp().disconnect();
  a.post(3, Opcode::kSend, a.at(0, 8));
  EXPECT_EQ(a.await(4), "9:flushed 1:flushed 2:flushed 3:flushed");
  a.receive(10, a.at(0, 8));
  EXPECT_EQ(a.await(1), "10:flushed");
  EXPECT_EQ(a.qp().query().state, ECORE_ROCE_QP_STATE_ERR);
}

LAB_CASE(Q3RingsOfThreePagesRunPastTheirCountersWrap) {
  constexpr u32 kDepth = 41;
  Lab::connect(a, b, {}, {.send_depth = kDepth, .receive_depth = 150});
  lab.is_recording = false;
  for (u32 sent = 0; sent < 0x10000 + 500; sent += kDepth) {
    for (u32 i = sent; i < sent + kDepth; ++i) {
      b.qp().post_receive(i, {});
      a.qp().post_send({.id = i, .immediate = i, .signalled = i == sent + kDepth - 1});
    }
    if (sent == 0) {
      EXPECT_THROW(a.qp().post_send({}), verbs::Error);
    }
    ASSERT_EQ(a.await(1), fmt::format("{}:ok", sent + kDepth - 1));
    for (u32 next = sent; next < sent + kDepth;) {
      for (const verbs::Completion& done : b.cq.wait()) {
        ASSERT_EQ(std::pair(done.id, *done.immediate), std::pair(u64{next}, next));
        ++next;
      }
    }
  }
}

LAB_CASE(Q5DestroyedCqWaitsForItsLastNotification) {
  const u64 before = lab.count(0, "nic0.driver.interrupts");
  {
    Party brief(*lab.hosts[0]);
    Lab::connect(brief, b);
    brief.cq.arm();
    brief.post(1, Opcode::kWrite, {}, {});
    brief.await(1);
    EXPECT_EQ(lab.count(0, "nic0.driver.interrupts"), before)
        << "the entry is still being coalesced";
  }
  EXPECT_EQ(lab.count(0, "nic0.driver.interrupts"), before + 1);
}

LAB_CASE(Q6OverflowFailsTheCqAndItsQpsAndNoOthers) {
  Party other(*lab.hosts[1]);
  Lab::connect(a, b, {}, {.receive_depth = 200});
  Lab::connect(other, a);
  for (u64 id = 0; id < 128; ++id) {
    b.receive(id, {});
    a.post(id, Opcode::kSend, {});
    a.await(1);
  }
  EXPECT_EQ(lab.events(b.qp().events()), "qp_catastrophic");
  EXPECT_EQ(lab.events({b.cq.failure().value()}), "cq_overflow");
  EXPECT_EQ(b.qp().query().state, ECORE_ROCE_QP_STATE_ERR);
  EXPECT_EQ(b.cq.poll().size(), 127);
  other.post(1, Opcode::kWrite, other.at(0, 8), a.at(0));
  EXPECT_EQ(other.await(1), "1:ok");
}

LAB_CASE(CqWhosePageListIsGoneFailsWithAnEvent) {
  Lab::connect(a, b);
  ecore_rdma_resize_cq_in_params in{
      .icid = a.cq.icid(), .cq_size = 1, .pbl_ptr = 8, .pbl_num_pages = 1};
  ecore_rdma_resize_cq_out_params out{};
  void* hwfn = a.user.device().hwfn();
  ASSERT_EQ(ECORE(ecore_rdma_resize_cq, hwfn, &in, &out), ECORE_SUCCESS);
  a.post(1, Opcode::kWrite, {}, {});
  lab.settle();
  EXPECT_EQ(lab.events({a.cq.failure().value()}), "cq_error");
  EXPECT_EQ(ecore_rdma_resize_cq(hwfn, &in, &out), ECORE_UNKNOWN_ERROR);
}

LAB_CASE(CqIsResizedUnderTrafficAndLosesNothing) {
  Lab::connect(a, b, {}, {.send_depth = 100});
  u64 posted = 0;
  u64 completed = 0;
  for (const u32 entries : {1000, 100, 300, 127, 100}) {
    for (; posted < completed + 100; ++posted)
      a.post(posted, Opcode::kWrite, a.at(0, 1000), b.at(0));
    a.cq.resize(entries);
    for (const u64 goal = completed + 70; completed < goal;) {
      for (const verbs::Completion& done : a.cq.wait(verbs::WaitMode::kInterrupt))
        ASSERT_EQ(done.id, completed++);
      ASSERT_FALSE(a.cq.failure());
    }
  }
}

LAB_CASE(DrainFinishesWhatHasBegunAndHoldsTheRest) {
  Lab::connect(a, b);
  a.post(1, Opcode::kWrite, a.at(0, 256_KiB), b.at(0));
  a.post(2, Opcode::kWrite, a.at(0, 8), b.at(0));
  a.qp().drain();
  EXPECT_TRUE(a.qp().query().draining);
  EXPECT_EQ(lab.events(a.qp().events()), "sq_drained");
  EXPECT_EQ(a.await(1), "1:ok");
  const ecore_rdma_query_qp_out_params state = a.qp().query();
  EXPECT_EQ(std::tuple(state.state, state.draining, state.sq_psn),
            std::tuple(ECORE_ROCE_QP_STATE_SQD, false, 256U));
  a.qp().ready_to_send();
  EXPECT_EQ(a.await(1), "2:ok");
}

LAB_CASE(SendQueueErrorFlushesSendsAndGoesOnReceiving) {
  Lab::connect(a, b);
  a.receive(9, a.at(0, 8));
  a.qp().fail_sends();
  a.post(1, Opcode::kWrite, {}, {});
  EXPECT_EQ(a.await(1), "1:flushed");
  b.post(2, Opcode::kSend, b.at(0, 8));
  EXPECT_EQ(a.await(1), "9:ok");
  EXPECT_EQ(a.qp().query().state, ECORE_ROCE_QP_STATE_SQE);
  EXPECT_THROW(a.qp().ready_to_send(), verbs::Error);
}

LAB_CASE(FirstRequestInRtrRaisesAnEventAndResetStartsOver) {
  a.add_qp();
  b.add_qp();
  for (int life = 1; life <= 2; ++life) {
    b.qp().ready_to_receive(a.qp().endpoint());
    a.qp().connect(b.qp().endpoint());
    for (const u64 id : {1, 2}) a.post(id, Opcode::kWrite, a.at(0, 8), b.at(0));
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    a.qp().reset();
    b.qp().reset();
  }
  EXPECT_EQ(lab.events(b.qp().events()), "communication_established communication_established");
}

LAB_CASE(SrqTellsOfItsLimitOnceAndOfRunningEmpty) {
  Lab::connect_to_srq(a, b, 8);
  for (u64 id = 0; id < 4; ++id) b.srq->post_receive(id, {});
  b.srq->arm_limit(3);
  for (const char* expected : {"", "srq_limit", "srq_limit", "srq_limit", "srq_limit srq_empty"}) {
    a.post(0, Opcode::kSend, {});
    EXPECT_EQ(lab.events(b.srq->events()), expected);
  }
  b.srq->post_receive(4, {});
  EXPECT_EQ(b.await(5), "0:ok 1:ok 2:ok 3:ok 4:ok");
}

LAB_CASE(FailedQpGivesBackOnlyTheSrqWqeThatItHolds) {
  Lab::connect_to_srq(a, b, 8);
  const hsi::Sge buffer = b.at(0, 4000);
  for (const u64 id : {7, 8}) b.srq->post_receive(id, {&buffer, 1});
  lab.forge_request(b, Operation::kSendFirst, 0, 1024);
  lab.settle();
  b.qp().disconnect();
  EXPECT_EQ(lab.events(b.qp().events()), "last_wqe_reached");
  EXPECT_EQ(b.await(1), "7:flushed");
  a.qps[1].post_send({});
  EXPECT_EQ(b.await(1), "8:ok");
}

TEST_F(Lab, BurstsThatLoseWordsAreNotSpliced) {
  params->nic.doorbell.queue = 2;
  params->nic.qp_context.entries = 1;
  params->cpu.post = 0ns;
  run([&] {
    Party a(*hosts[0]);
    Party b(*hosts[1]);
    for (int i = 0; i < 100; ++i) connect(a, b, {}, {.push = true});
    for (u64 i = 0; i < 100; ++i) {
      const std::vector<u8> data = a.bytes(i * 128, 128);
      a.qps[i].post_send({.opcode = Opcode::kWrite, .remote = b.at(i * 128), .inline_data = data});
      cpu.spend(i * 1ns);
    }
    a.await(100);
    EXPECT_EQ(b.bytes(0, 100 * 128), a.bytes(0, 100 * 128));
    EXPECT_GT(count(0, "nic0.doorbell.lost"), 100);
  });
}

TEST_F(Lab, Q4LostDoorbellsAreRungAgainAndNothingRunsTwice) {
  params->nic.doorbell.queue = 2;
  params->nic.qp_context.entries = 1;
  params->cpu.post = 0ns;
  run([&] {
    Party a(*hosts[0], 400);
    Party b(*hosts[1]);
    for (int i = 0; i < 40; ++i) connect(a, b);
    const hsi::Sge result = a.at(0, 8);
    b.set_word(0, 0);
    for (int round = 0; round < 5; ++round) {
      for (verbs::QueuePair& qp : a.qps) {
        qp.post_send({.opcode = Opcode::kFetchAdd,
                      .local = {&result, 1},
                      .remote = b.at(0),
                      .atomic = {0, 1}});
      }
    }
    for (std::size_t done = 0; done < 200;) done += a.cq.wait(verbs::WaitMode::kInterrupt).size();
    EXPECT_EQ(b.word(0), 200);
    EXPECT_GT(count(0, "nic0.doorbell.lost"), 100);
  });
}

}  // namespace
}  // namespace qedsim::sim
