// Selective repeat between two hosts. Most tests keep one PSN from arriving, look at what the later
// packets have done meanwhile, and then let it through.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

constexpr u32 kMtu = 256;
constexpr u64 kBlank = 32_KiB;  ///< From here on, a party's memory starts as zeros.

class Selective : public Lab {
 protected:
  Selective() { params->nic.recovery = nic::Recovery::kSelective; }

  void with_parties(const std::function<void(Party& a, Party& b)>& body,
                    const verbs::ConnectOptions& options = {.mtu = kMtu}) {
    run([&] {
      for (u8 host = 0; host < 2; ++host) {
        cables[host].tamper = [this, host, record = cables[host].tamper](wire::Frame& frame) {
          const int copies = record(frame);
          const auto packet = Packet::of(frame.bytes());
          if (!packet || packet->headers.bth.operation == Operation::kAcknowledge ||
              packet->headers.bth.psn != blocked_[host]) {
            return copies;
          }
          first_blocked = first_blocked ? first_blocked : frame;
          return 0;
        };
      }
      Party a(*hosts[0]);
      Party b(*hosts[1]);
      connect(a, b, options, {.privileged = true});
      body(a, b);
    });
  }

  /// Until `unblock`, every packet of that host with that PSN is lost, except for ACKs.
  void block(u8 host, u32 psn) { blocked_[host] = psn; }
  void unblock() { blocked_ = {}; }
  u64 resent() { return count(0, "nic0.requester.retransmits"); }
  u64 placed_early() { return count(1, "nic0.responder.placed_early"); }
  static std::vector<u8> zeros(std::size_t bytes) { return std::vector<u8>(bytes); }

  wire::Frame first_blocked;

 private:
  std::array<std::optional<u32>, 2> blocked_;
};

TEST_F(Selective, ResendsOnlyWhatIsLost) {
  with_parties([&](Party& a, Party& b) {
    lose(0, {"rdma_write_first@0", "rdma_write_middle@2"});
    a.post(1, Opcode::kWrite, a.at(0, 5 * kMtu), b.at(kBlank));
    EXPECT_EQ(a.await(1), "1:ok");
    EXPECT_EQ(b.bytes(kBlank, 5 * kMtu), a.bytes(0, 5 * kMtu));
    EXPECT_EQ(sent_by(0),
              "rdma_write_first@0 rdma_write_middle@1 rdma_write_middle@2 rdma_write_middle@3 "
              "rdma_write_last@4 rdma_write_first@0 rdma_write_middle@2");
    // Nothing is acknowledged yet, and PSNs 1, 3 and 4 have arrived.
    EXPECT_THAT(packets_of(1), testing::Contains(testing::Field(
                                   &Packet::payload, std::vector<u8>{0b11010, 0, 0, 0})));
    EXPECT_EQ(count(0, "nic0.requester.timeouts"), 0);
  });
}

TEST_F(Selective, PlacesEarlyWritesButForTheirLastBytes) {
  with_parties([&](Party& a, Party& b) {
    block(0, 0);
    a.post(1, Opcode::kWrite, a.at(0, 3 * kMtu), b.at(kBlank));
    a.post(2, Opcode::kWrite, a.at(1000, 8), b.at(kBlank + 1000));
    settle();
    EXPECT_EQ(b.bytes(kBlank + kMtu, 2 * kMtu - 64), a.bytes(kMtu, 2 * kMtu - 64));
    EXPECT_EQ(b.bytes(kBlank + 3 * kMtu - 64, 64), zeros(64));
    EXPECT_EQ(b.word(kBlank + 1000), 0) << "a flag has passed its data";
    EXPECT_TRUE(a.cq.poll().empty());
    unblock();
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    EXPECT_EQ(b.bytes(kBlank, 3 * kMtu), a.bytes(0, 3 * kMtu));
    EXPECT_EQ(b.word(kBlank + 1000), a.word(1000));
  });
}

TEST_F(Selective, NoOldPacketOverwritesANewerWrite) {
  with_parties([&](Party& a, Party& b) {
    const verbs::MemoryRegion alias(b.domain, *b.memory,
                                    {.remote_write = true, .zero_based = true});
    u32 psn = 0;
    for (const hsi::Sge target : {b.at(kBlank + 100), alias.slice(kBlank + 100, 0)}) {
      block(0, psn + 1);
      a.post(1, Opcode::kWrite, a.at(psn, 3 * kMtu), b.at(kBlank));
      a.post(2, Opcode::kWrite, a.at(5000 + psn, 3 * kMtu), target);
      settle();
      unblock();
      EXPECT_EQ(a.await(2), "1:ok 2:ok");
      inject(1, std::exchange(first_blocked, {}));
      settle();
      EXPECT_EQ(b.bytes(kBlank + 100, 3 * kMtu), a.bytes(5000 + psn, 3 * kMtu));
      psn += 6;
    }
  });
}

TEST_F(Selective, PlacesEarlySendsAndCompletesThemInOrder) {
  with_parties([&](Party& a, Party& b) {
    for (u64 id = 0; id < 3; ++id) b.receive(id, b.at(kBlank + 1000 * id, 1000));
    block(0, 0);
    a.post(1, Opcode::kSend, a.at(0, 8));
    a.post(2, Opcode::kWrite, a.at(0, 8), b.at(2 * kBlank), {.immediate = 5});
    a.post(3, Opcode::kSend, a.at(100, 600), {}, {.immediate = 6});
    settle();
    EXPECT_EQ(b.bytes(kBlank + 2000, 600 - 64), a.bytes(100, 600 - 64));
    EXPECT_TRUE(b.cq.poll().empty());
    unblock();
    EXPECT_EQ(b.await(3), "0:ok 1:ok 2:ok");
    EXPECT_EQ(std::pair(b.last.length, b.last.immediate), std::pair(600U, std::optional(6U)));
    EXPECT_EQ(b.bytes(kBlank + 2000, 600), a.bytes(100, 600));
    EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
  });
}

TEST_F(Selective, ReceivesThatShareABufferKeepTheLastMessage) {
  with_parties([&](Party& a, Party& b) {
    for (u64 id = 0; id < 2; ++id) b.receive(id, b.at(kBlank, 1000));
    lose(0, {"send_middle@1"});
    a.post(1, Opcode::kSend, a.at(0, 1000));
    a.post(2, Opcode::kSend, a.at(1000, 1000));
    EXPECT_EQ(b.await(2), "0:ok 1:ok");
    EXPECT_EQ(b.bytes(kBlank, 1000), a.bytes(1000, 1000));
    EXPECT_EQ(resent(), 1);
  });
}

TEST_F(Selective, OnAnSrqPlacesOnlyTheOpenMessage) {
  with_parties([&](Party& a, Party& b) {
    for (Party* party : {&a, &b}) party->drop_qps();
    connect_to_srq(a, b, 8);
    for (u64 id = 0; id < 2; ++id) {
      const hsi::Sge buffer = b.at(kBlank + 4096 * id, 4096);
      b.srq->post_receive(id, {&buffer, 1});
    }
    lose(0, {"send_middle@1"});
    a.post(1, Opcode::kSend, a.at(0, 4096));
    a.post(2, Opcode::kSend, a.at(4096, 4096));
    EXPECT_EQ(b.await(2), "0:ok 1:ok");
    EXPECT_EQ(b.bytes(kBlank, 8192), a.bytes(0, 8192));
    EXPECT_EQ(std::pair(resent(), placed_early()), std::pair(u64{1}, u64{2}));
  });
}

TEST_F(Selective, XrcMessagesReachTheirOwnSrqs) {
  with_parties([&](Party& a, Party& b) {
    a.drop_qps();
    Party other(b.host);
    const verbs::XrcDomain domain(b.host.device());
    verbs::SharedReceiveQueue first(b.domain, 8, verbs::XrcSrqOptions{&domain, &b.cq});
    verbs::SharedReceiveQueue second(other.domain, 8, verbs::XrcSrqOptions{&domain, &other.cq});
    verbs::QueuePair target(domain);
    target.ready_to_receive(a.add_qp({.xrc = true}).endpoint());
    a.qp().connect(target.endpoint());
    const std::array buffers{b.at(kBlank, 4096), other.at(kBlank, 4096)};
    first.post_receive(7, {&buffers[0], 1});
    second.post_receive(8, {&buffers[1], 1});

    lose(0, {"send_middle@1"});
    a.post(1, Opcode::kSend, a.at(0, 4096), {}, {.xrc_srq = first.id()});
    a.post(2, Opcode::kWrite, a.at(0, 2048), b.at(2 * kBlank), {.xrc_srq = first.id()});
    a.post(3, Opcode::kSend, a.at(4096, 4096), {}, {.xrc_srq = second.id()});
    EXPECT_EQ(a.await(3), "1:ok 2:ok 3:ok");
    EXPECT_EQ(b.await(1) + other.await(1), "7:ok8:ok");
    EXPECT_EQ(b.bytes(kBlank, 4096), a.bytes(0, 4096));
    EXPECT_EQ(b.bytes(2 * kBlank, 2048), a.bytes(0, 2048));
    EXPECT_EQ(other.bytes(kBlank, 4096), a.bytes(4096, 4096));
    EXPECT_EQ(std::pair(resent(), placed_early()), std::pair(u64{1}, u64{4}));
    a.drop_qps();
  });
}

TEST_F(Selective, ReadsAtomicsAndFlushesWaitForAnEarlierWrite) {
  with_parties([&](Party& a, Party& b) {
    a.set_word(0, 40);
    lose(0, {"rdma_write_only@0"});
    a.post(1, Opcode::kWrite, a.at(0, 8), b.at(kBlank));
    a.post(2, Opcode::kFetchAdd, a.at(kBlank, 8), b.at(kBlank), {.atomic = {.swap_or_add = 2}});
    a.post(3, Opcode::kFlush, {}, b.at(kBlank, 8));
    a.post(4, Opcode::kRead, a.at(kBlank + 8, 8), b.at(kBlank));
    EXPECT_EQ(a.await(4), "1:ok 2:ok 3:ok 4:ok");
    EXPECT_EQ(std::pair(a.word(kBlank), a.word(kBlank + 8)), std::pair(u64{40}, u64{42}));
    EXPECT_EQ(resent(), 1);
  });
}

TEST_F(Selective, AWriteDoesNotPassAnAtomic) {
  with_parties([&](Party& a, Party& b) {
    lose(0, {"fetch_add@0"});
    a.post(1, Opcode::kFetchAdd, a.at(kBlank, 8), b.at(kBlank), {.atomic = {.swap_or_add = 2}});
    a.post(2, Opcode::kWrite, a.at(0, 1000), b.at(kBlank));
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    EXPECT_EQ(a.word(kBlank), 0);
    EXPECT_EQ(b.bytes(kBlank, 1000), a.bytes(0, 1000));
  });
}

TEST_F(Selective, AWriteDoesNotPassTheSendThatInvalidatesItsKey) {
  with_parties([&](Party& a, Party& b) {
    verbs::FastRegion fast(b.domain);
    b.qp().post(9, fast.registration(*b.memory, {.remote_write = true}));
    EXPECT_EQ(b.await(1), "9:ok");
    b.receive(7, b.at(0, 8));
    lose(0, {"send_only_with_invalidate@0"});
    a.post(1, Opcode::kSend, a.at(0, 8), {}, {.invalidate = fast.slice(0, 0).key});
    a.post(2, Opcode::kWrite, a.at(0, 1000), fast.slice(kBlank, 0));
    EXPECT_EQ(a.await(2), "1:ok 2:remote_access_error");
    EXPECT_EQ(b.bytes(kBlank, 1000), zeros(1000));
  });
}

TEST_F(Selective, DifBlocksAreRightWhicheverHalfComesFirst) {
  with_parties([&](Party& a, Party& b) {
    const verbs::MemoryRegion guarded(
        b.domain, *b.memory,
        {.remote_read = true, .remote_write = true, .dif = true, .length = 2048});
    lose(0, {"rdma_write_first@0", "rdma_write_middle@3"});
    a.post(1, Opcode::kWrite, a.at(0, 2048), guarded.slice(0, 0));
    a.post(2, Opcode::kRead, a.at(kBlank, 2048), guarded.slice(0, 0));
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    EXPECT_EQ(a.bytes(kBlank, 2048), a.bytes(0, 2048));
    EXPECT_EQ(placed_early(), 6);
  });
}

TEST_F(Selective, AsksAgainOnlyForLostResponses) {
  with_parties([&](Party& a, Party& b) {
    lose(1, {"rdma_read_response_middle@2", "rdma_read_response_middle@3"});
    a.post(1, Opcode::kRead, a.at(kBlank, 2000), b.at(50));
    EXPECT_EQ(a.await(1), "1:ok");
    EXPECT_EQ(a.bytes(kBlank, 2000), b.bytes(50, 2000));
    const std::vector<Packet> requests = packets_of(0);
    ASSERT_EQ(requests.size(), 2);
    const wire::TransportHeaders& repair = requests[1].headers;
    EXPECT_EQ(std::tuple(repair.bth.psn, repair.reth.address, repair.reth.length),
              std::tuple(2U, b.at(50 + 2 * kMtu).address, 2 * kMtu));
    EXPECT_EQ(count(1, "nic0.responder.retransmits"), 2);
  });
}

TEST_F(Selective, AnAnsweredReadNoLongerCountsAgainstTheOrd) {
  with_parties(
      [&](Party& a, Party& b) {
        block(1, 0);
        for (u64 id = 0; id < 4; ++id)
          a.post(id, Opcode::kRead, a.at(kBlank + 8 * id, 8), b.at(8 * id));
        settle();
        EXPECT_EQ(a.bytes(kBlank + 8, 24), b.bytes(8, 24));
        unblock();
        EXPECT_EQ(a.await(4), "0:ok 1:ok 2:ok 3:ok");
      },
      {.outbound_reads = 2, .inbound_reads = 2});
}

TEST_F(Selective, ALostReadRequestIsTheOnlyOneRepeated) {
  with_parties([&](Party& a, Party& b) {
    lose(0, {"rdma_read_request@0"});
    for (u64 id = 0; id < 4; ++id)
      a.post(id, Opcode::kRead, a.at(kBlank + 1000 * id, 1000), b.at(1000 * id));
    EXPECT_EQ(a.await(4), "0:ok 1:ok 2:ok 3:ok");
    EXPECT_EQ(a.bytes(kBlank, 4000), b.bytes(0, 4000));
    EXPECT_EQ(resent() + count(1, "nic0.responder.retransmits"), 1);
  });
}

TEST_F(Selective, ReadsThatShareABufferKeepTheLastOnesData) {
  with_parties([&](Party& a, Party& b) {
    u32 psn = 0;
    for (const u64 shift : {0, 100}) {
      lose(1, {fmt::format("rdma_read_response_middle@{}", psn + 1)});
      a.post(1, Opcode::kRead, a.at(kBlank, 1000), b.at(0));
      a.post(2, Opcode::kRead, a.at(kBlank + shift, 1000), b.at(5000));
      EXPECT_EQ(a.await(2), "1:ok 2:ok");
      EXPECT_EQ(a.bytes(kBlank + shift, 1000), b.bytes(5000, 1000)) << shift;
      psn += 8;
    }
  });
}

TEST_F(Selective, AReadInvalidatesItsKeyWithTheLastResponseToCome) {
  with_parties([&](Party& a, Party& b) {
    verbs::FastRegion fast(a.domain);
    a.qp().post(9, fast.registration(*a.memory), false);
    lose(1, {"rdma_read_response_middle@1"});
    a.post(1, Opcode::kRead, fast.slice(kBlank, 1000), b.at(0), {.invalidate_local = true});
    EXPECT_EQ(a.await(1), "1:ok");
    EXPECT_EQ(a.bytes(kBlank, 1000), b.bytes(0, 1000));
    a.post(2, Opcode::kWrite, fast.slice(0, 8), b.at(0));
    EXPECT_EQ(a.await(1), "2:local_protection_error");
  });
}

TEST_F(Selective, ANakThatOvertakesAResponseFailsOnlyItsOwnRequest) {
  with_parties([&](Party& a, Party& b) {
    block(1, 0);
    a.post(1, Opcode::kRead, a.at(kBlank, 8), b.at(0));
    a.post(2, Opcode::kWrite, a.at(0, 8), {0, 0, 0x12345});
    settle();
    inject(0, first_blocked);
    EXPECT_EQ(a.await(2), "1:ok 2:remote_access_error");
  });
}

TEST_F(Selective, AnEarlySendMayStillFindNoReceive) {
  with_parties(
      [&](Party& a, Party& b) {
        b.receive(7, b.at(kBlank, 600));
        lose(0, {"send_first@0"});
        a.post(1, Opcode::kSend, a.at(0, 600));
        a.post(2, Opcode::kSend, a.at(600, 600));
        EXPECT_EQ(a.await(1), "1:ok");
        settle();
        b.receive(8, b.at(kBlank + 600, 600));
        EXPECT_EQ(a.await(1), "2:ok");
        EXPECT_EQ(b.bytes(kBlank, 1200), a.bytes(0, 1200));
        EXPECT_EQ(resent(), 1 + count(1, "nic0.responder.rnr_naks"));
      },
      {.mtu = kMtu, .use_credits = false});
}

TEST_F(Selective, RnrRetriesAreCounted) {
  with_parties(
      [&](Party& a, Party& /*b*/) {
        a.post(1, Opcode::kSend, a.at(0, 600));
        EXPECT_EQ(a.await(1), "1:rnr_retry_exceeded");
        EXPECT_EQ(count(1, "nic0.responder.rnr_naks"), 3);
      },
      {.mtu = kMtu, .rnr_retry_count = 2});
}

TEST_F(Selective, APacketThatNeverPassesUsesAllTheTimeoutsAndFewResends) {
  const verbs::ConnectOptions options{.mtu = kMtu, .ack_timeout_ms = 1, .retry_count = 2};
  with_parties([&](Party& a, Party& b) {
    for (const u8 host : {u8{0}, u8{1}}) {
      reconnect(a, b, options);
      unblock();
      block(host, 1);
      const Time start = cpu.now();
      const u64 before = resent() + count(1, "nic0.responder.retransmits");
      a.post(1, host == 0 ? Opcode::kWrite : Opcode::kRead, a.at(0, 1000), b.at(0));
      EXPECT_EQ(a.await(1), "1:retry_exceeded");
      EXPECT_GE(cpu.now() - start, 3ms);
      EXPECT_LT(cpu.now() - start, 3200us);
      // Doubling from 10 us reaches 3 ms in 9 timeouts, each with a probe and at most one repair.
      EXPECT_LE(resent() + count(1, "nic0.responder.retransmits") - before, 22);
    }
  });
}

TEST_F(Selective, AFullReorderBufferOnlyCostsResends) {
  params->nic.selective.reorder_buffer = 2 * 128;
  with_parties([&](Party& a, Party& b) {
    lose(0, {"rdma_write_only@0"});
    for (u64 id = 0; id < 5; ++id)
      a.post(id, Opcode::kWrite, a.at(8 * id, 8), b.at(kBlank + 8 * id));
    EXPECT_EQ(a.await(5), "0:ok 1:ok 2:ok 3:ok 4:ok");
    EXPECT_EQ(b.bytes(kBlank, 40), a.bytes(0, 40));
    EXPECT_EQ(count(1, "nic0.responder.dropped_reorder_buffer"), 2);
    EXPECT_EQ(resent(), 3);
  });
}

}  // namespace
}  // namespace qedsim::sim
