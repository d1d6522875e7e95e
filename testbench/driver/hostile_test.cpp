// Whatever a driver or a peer sends, the NIC must go on working for everybody else.
#include "hal/hsi/doorbell.h"
#include "testbench/driver/rig.h"

namespace qedsim::sim {
namespace {

using verbs::Opcode;

class Hostile : public Rig {
 protected:
  /// Runs `abuse` on many short-lived connections beside one that must stay sound.
  void survive(int rounds, const std::function<void(End& a, End& b)>& abuse) {
    params->nic.qp_context.entries = 2;
    connect_options = {.mtu = 256, .ack_timeout_ms = 1, .retry_count = 1, .rnr_retry_count = 1};
    on_connection([&](End& a, End& b) {
      for (int round = 0; round < rounds; ++round) {
        {
          End victim_a(*hosts[0], {}, 64);
          End victim_b(*hosts[1], {}, 64);
          victim_a.qp.connect(victim_b.qp.endpoint(), connect_options);
          victim_b.qp.connect(victim_a.qp.endpoint(), connect_options);
          abuse(victim_a, victim_b);
          cpu.spend(Time{random.below(20'000'000)});
        }
        const u64 offset = random.below(32_KiB);
        a.post(1, Opcode::kWrite, a.region.slice(offset, 700), b.region.slice(128_KiB, 0));
        ASSERT_EQ(a.await(1), "1:ok") << "round " << round;
        ASSERT_EQ(b.bytes(128_KiB, 700), a.bytes(offset, 700));
      }
    });
  }

  void damage(ByteSpan bytes, u64 count) {
    for (u64 i = 0; i < count; ++i)
      bytes[random.below(bytes.size())] = static_cast<u8>(random.next());
  }
  ByteSpan newest(u8 host, std::string_view purpose) {
    return hosts[host]->memory().find(purpose).back()->bytes();
  }

  /// Returns before the NIC has fetched any of it.
  void post_a_mixture(End& a, End& b) {
    for (u64 id = 0; id < 3; ++id) b.receive(id, b.region.slice(0, 1000));
    for (u64 id = 0; id < 3; ++id) {
      const auto length = static_cast<u32>(random.below(1000));
      a.post(id, static_cast<Opcode>(random.below(3)), a.region.slice(0, length),
             b.region.slice(0, 0));
    }
  }

  Random random{1, "hostile"};
};

TEST_F(Hostile, DamagedWqes) {
  survive(random_cases(150), [&](End& a, End& b) {
    post_a_mixture(a, b);
    damage(newest(0, "SQ").first(3 * 48), 1 + random.below(8));
    damage(newest(1, "RQ").first(3 * 16), random.below(3));
  });
  EXPECT_GT(count(0, "nic0.requester.errors"), 50);
}

TEST_F(Hostile, DamagedPageLists) {
  survive(random_cases(100), [&](End& a, End& b) {
    const auto host = static_cast<u8>(random.below(2));
    const auto lists = hosts[host]->memory().find("ring PBL");
    damage(random.below(2) == 0
               ? newest(host, "region PBL").first(8)
               : lists[lists.size() - 1 - random.below(3)]->bytes().first(8).last(1),
           1);
    post_a_mixture(a, b);
  });
  EXPECT_GT(count(0, "root_complex.dma_faults"), 0);
}

TEST_F(Hostile, RandomDoorbells) {
  survive(random_cases(100), [&](End& a, End& b) {
    post_a_mixture(a, b);
    for (int i = 0; i < 20; ++i) {
      constexpr std::array kOffsets{0U, hsi::kSqDoorbell, hsi::kRoceRqDoorbell, hsi::kCqDoorbell,
                                    0x3fcU};
      auto payload = encode(hsi::Word{random.next()});
      payload[0] %= 4;
      payload[1] = 0;
      a.user.ring(kOffsets[random.below(kOffsets.size())],
                  ByteView(payload).first(4U << random.below(2)));
    }
  });
  EXPECT_GT(count(0, "nic0.requester.ignored_doorbells"), 0);
}

TEST_F(Hostile, ForgedPacketsWithGoodChecksums) {
  survive(random_cases(200), [&](End& a, End& b) {
    post_a_mixture(a, b);
    cpu.spend(Time{random.below(4'000'000)});
    for (int i = 0; i < 10; ++i) {
      const auto host = static_cast<u8>(random.below(2));
      const hsi::Sge target = (host == 0 ? a : b).region.slice(random.below(2_MiB), 0);
      const auto length = static_cast<u32>(random.below(2) == 0 ? 256 : random.below(600));
      wire::Frame frame = forge(
          host,
          {.bth = {.operation = static_cast<wire::Operation>(random.below(32)),
                   .destination_qp = a.qp.endpoint().qp_number,
                   .ack_request = true,
                   .psn = static_cast<u32>(random.below(8) - 2)},
           .reth = {target.address, target.key,
                    random.below(4) == 0 ? static_cast<u32>(random.next()) : length},
           .aeth = {static_cast<wire::AckKind>(random.below(4)), static_cast<u8>(random.below(6))}},
          random.below(3) == 0 ? 0 : length);
      if (random.below(4) == 0) damage(frame.bytes(), 2);
      inject(host, frame);
    }
  });
  EXPECT_GT(count(1, "nic0.responder.naks"), 0);
}

TEST_F(Hostile, RandomRamrodsAreEachAnswered) {
  on_connection([&](End& a, End& b) {
    ecore::SlowPathQueue& queue = hosts[0]->device().hwfn()->started->slow_path;
    for (int i = 0; i < random_cases(500); ++i) {
      // Ids from 5 up leave the function, the keys and the limiters alone; cids 0 and 1 are in use.
      std::vector<u8> data(128, random.below(2) == 0 ? 0 : 1);
      damage(data, random.below(64));
      const auto id = static_cast<hsi::RamrodId>(5 + random.below(12));
      ASSERT_NE(queue.call(id, static_cast<u32>(2 + random.below(4)), data).status, ECORE_TIMEOUT);
    }
    a.post(1, Opcode::kWrite, a.region.slice(0, 8), b.region.slice(0, 0));
    EXPECT_EQ(a.await(1), "1:ok");
  });
}

TEST_F(Hostile, ContextDamagedInHostMemoryLosesOnlyItsQp) {
  params->nic.qp_context.entries = 1;
  on_connection([&](End& a, End& b) {
    End other(*hosts[0], {}, 1);
    other.qp.connect(b.qp.endpoint());
    hosts[0]->memory().find("contexts").back()->bytes()[3 * 1280 + 200] ^= 1;  // QP 1's requester.
    other.qp.post_send({});
    a.post(1, Opcode::kWrite, a.region.slice(0, 8), b.region.slice(0, 0));
    EXPECT_EQ(a.await(1), "1:ok");
    EXPECT_EQ(count(0, "nic0.context_memory.lost"), 1);
  });
}

TEST_F(Hostile, OlderCopyOfAContextIsNotBelieved) {
  params->nic.qp_context.entries = 1;
  on_connection([&](End& a, End& b) {
    const auto evict_the_requester = [&] {
      a.receive(9, a.region.slice(0, 8));
      cpu.spend(20us);
    };
    cables[0].tamper = [](wire::Frame&) { return 0; };
    a.post(1, Opcode::kWrite, a.region.slice(0, 8), b.region.slice(0, 0));
    cpu.spend(20us);
    evict_the_requester();
    const ByteSpan context =
        hosts[0]->memory().find("contexts").back()->bytes().subspan(1280, 1280);
    const std::vector<u8> with_write_in_flight(context.begin(), context.end());
    a.qp.fail_sends();
    EXPECT_EQ(a.await(1), "1:flushed");
    evict_the_requester();

    std::ranges::copy(with_write_in_flight, context.begin());
    inject(0, forge(0, {.bth = {.operation = wire::Operation::kAcknowledge,
                                .destination_qp = a.qp.endpoint().qp_number}}));
    cpu.spend(20us);
    EXPECT_EQ(count(0, "nic0.context_memory.lost"), 1);
    EXPECT_TRUE(a.cq.poll().empty());
  });
}

}  // namespace
}  // namespace qedsim::sim
