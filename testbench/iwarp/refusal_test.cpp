// What the requester learns when the peer's NIC refuses one of its requests.
#include "testbench/iwarp/rig.h"

namespace qedsim::sim {
namespace {

/// Calls `change` with the bytes of each TCP segment that has any, and their place in the stream
/// counted from the first that it sees. It returns how many copies arrive. The checksum is mended.
using SegmentChange = std::function<int(u32 at, ByteSpan payload)>;

void tamper_with_stream(TestCable& cable, const SegmentChange& change) {
  cable.tamper = [change, first = std::optional<u32>()](wire::Frame& frame) mutable {
    const wire::LinkLayer link = wire::parse_link_layer(frame.bytes()).value();
    const auto network = wire::parse_network_layer(link);
    auto segment = network ? wire::parse_tcp(network->payload) : std::nullopt;
    if (!segment || segment->payload.empty()) return 1;
    if (!first) first = segment->header.sequence;
    std::vector<u8> payload(segment->payload.begin(), segment->payload.end());
    const int copies = change(segment->header.sequence - *first, payload);
    segment->payload = payload;
    frame = wire::build_tcp(wire::tcp_path_of(link, *network, segment->header), *segment);
    return copies;
  };
}

/// Flips `bits` of one byte of the stream, in its first so many copies.
SegmentChange flip(u32 target, u8 bits, u32 copies = ~0U) {
  return [=](u32 at, ByteSpan payload) mutable {
    if (target - at < payload.size() && copies != 0) {
      payload[target - at] ^= bits;
      --copies;
    }
    return 1;
  };
}

enum class Flaw : u8 { kCrc, kStag, kBounds, kRights, kNoReceive, kTooLong };
enum class Loss : u8 { kNone, kFirstRequest, kTerminate };

struct Refused {
  Opcode opcode;
  Flaw flaw;
  const char* status;
};

constexpr auto kRefused = std::to_array<Refused>({
    {Opcode::kWrite, Flaw::kCrc, "remote_operation_error"},
    {Opcode::kWrite, Flaw::kStag, "remote_access_error"},
    {Opcode::kWrite, Flaw::kBounds, "remote_access_error"},
    {Opcode::kWrite, Flaw::kRights, "remote_access_error"},
    {Opcode::kSend, Flaw::kCrc, "remote_operation_error"},
    {Opcode::kSend, Flaw::kNoReceive, "remote_invalid_request"},
    {Opcode::kSend, Flaw::kTooLong, "remote_invalid_request"},
    {Opcode::kRead, Flaw::kCrc, "remote_operation_error"},
    {Opcode::kRead, Flaw::kStag, "remote_access_error"},
    {Opcode::kRead, Flaw::kBounds, "remote_access_error"},
    {Opcode::kRead, Flaw::kRights, "remote_access_error"},
});

struct TcpManner {
  const char* name;
  u32 receive_window;
  Time ack_delay;
};

class Refusal : public Iwarp, public testing::WithParamInterface<TcpManner> {
 protected:
  /// The FPDUs of the three good requests: two Writes with their 20 bytes, and a Read Request.
  static constexpr u32 kBytesBefore = (400 + 20) + 52 + (8 + 20);
  static constexpr u64 kTarget = 128_KiB;

  void disturb(Flaw flaw, Loss loss) {
    tamper_with_stream(cables[0],
                       [=, loses = loss == Loss::kFirstRequest](u32 at, ByteSpan bytes) mutable {
                         if (std::exchange(loses, false)) return 0;
                         return flaw == Flaw::kCrc ? flip(kBytesBefore + 9, 1)(at, bytes) : 1;
                       });
    tamper_with_stream(cables[1], [loses = loss == Loss::kTerminate](u32, ByteSpan bytes) mutable {
      for (ByteView rest = bytes; !rest.empty();) {
        const Buffer ulpdu = transport::MpaDeframer().take(rest).value().ulpdu;
        if (wire::parse_ddp(ulpdu.bytes())->opcode() == RdmapOpcode::kTerminate)
          return std::exchange(loses, false) ? 0 : 1;
      }
      return 1;
    });
  }

  void try_out(Station& a, Station& b, const Refused& row, u32 length, Loss loss) {
    const verbs::MemoryRegion closed(b.domain, *b.memory);
    hsi::Sge remote = row.flaw == Flaw::kRights ? closed.slice(kTarget, 0) : b.at(kTarget);
    if (row.flaw == Flaw::kStag) remote.key ^= 1;
    if (row.flaw == Flaw::kBounds) remote = b.at(256_KiB - length + 1);
    if (row.flaw != Flaw::kNoReceive)
      b.receive(1, b.at(kTarget, row.flaw == Flaw::kTooLong ? length - 1 : length));
    join(a, b);
    disturb(row.flaw, loss);

    a.qp().begin_batch();
    a.post(1, Opcode::kWrite, a.at(0, 400), b.at(32_KiB));
    a.post(2, Opcode::kRead, a.at(32_KiB, 12'000), b.at(0));
    a.post(3, Opcode::kWrite, a.at(400, 8), b.at(32_KiB + 400));
    a.post(4, row.opcode, a.at(kTarget, length), remote);
    a.post(5, Opcode::kWrite, a.at(0, 8), b.at(64_KiB));
    a.qp().end_batch();
    EXPECT_EQ(a.await(5), fmt::format("1:ok 2:ok 3:ok 4:{} 5:flushed", row.status));
    EXPECT_TRUE(b.bytes(32_KiB, 408) == a.bytes(0, 408));
    EXPECT_TRUE(a.bytes(32_KiB, 12'000) == b.bytes(0, 12'000));
    EXPECT_EQ(a.heard(10ms), "terminate_received close:reset");
    EXPECT_THAT(b.heard(), testing::EndsWith(" close:reset"));
    mend_cables();
  }
};

TEST_P(Refusal, SparesEmptyRequestsThatWaitForAnEarlierPayloadToLand) {
  params->nic.tcp_offload.receive_window = GetParam().receive_window;
  params->nic.tcp_offload.ack_delay = GetParam().ack_delay;
  on_hosts([&] {
    for (const u64 empty : {5, 20, 60}) {
      Party a(*hosts[0]);
      Party b(*hosts[1]);
      connect(a, b, {}, {.send_depth = 64});
      hsi::Sge wrong = b.at(0);
      wrong.key ^= 1;
      std::string expected = "0:ok";
      a.qp().begin_batch();
      a.post(0, Opcode::kWrite, a.at(0, 8), b.at(0));
      for (u64 id = 1; id <= empty; ++id) {
        a.post(id, Opcode::kWrite, {}, {});
        expected += fmt::format(" {}:ok", id);
      }
      a.post(99, Opcode::kWrite, {}, wrong, {.inline_data = a.region.bytes().first(8)});
      a.qp().end_batch();
      EXPECT_EQ(a.await(empty + 2), expected + " 99:remote_access_error");
    }
  });
}

TEST_P(Refusal, FailsThatRequestAndNoEarlierOne) {
  params->nic.tcp_offload.receive_window = GetParam().receive_window;
  params->nic.tcp_offload.ack_delay = GetParam().ack_delay;
  on_hosts([&] {
    for (const Refused& row : kRefused) {
      for (const u32 length : {1, 3000, 40'000}) {
        for (const Loss loss : {Loss::kNone, Loss::kFirstRequest, Loss::kTerminate}) {
          SCOPED_TRACE(fmt::format("{} of {} bytes, flaw {}, loss {}", name_of(row.opcode), length,
                                   name_of(row.flaw), name_of(loss)));
          afresh([&](Station& a, Station& b) { try_out(a, b, row, length, loss); });
          if (HasFailure()) return;
        }
      }
    }
    // Both ends closed in good order each time.
    for (const u8 host : {0, 1}) EXPECT_EQ(count(host, "nic0.tcp_offload.resets_sent"), 0);
  });
}

INSTANTIATE_TEST_SUITE_P(, Refusal,
                         testing::Values(TcpManner{"Default", 200_KiB, 0us},
                                         TcpManner{"DelayedAcks", 8_KiB, 50us},
                                         TcpManner{"WindowBelowTheMss", 1_KiB, 0us}),
                         [](const auto& row) { return row.param.name; });

/// Each byte of a short FPDU in turn, so also both of its length field.
TEST_P(Refusal, FpduThatWasCorruptedOnItsWayIsSentAgain) {
  params->nic.tcp_offload.receive_window = GetParam().receive_window;
  params->nic.tcp_offload.ack_delay = GetParam().ack_delay;
  between([&](Station& a, Station& b) {
    join(a, b);
    u32 target = 32_KiB;
    for (const u32 following : {0, 5000}) {
      for (u32 byte = 0; byte < 24 && !HasFailure(); ++byte, target += 1 + following) {
        SCOPED_TRACE(fmt::format("byte {}, with {} to follow", byte, following));
        // Only a segment that is sent once ends the timer's back-off.
        mend_cables();
        a.post(0, Opcode::kWrite, a.at(0, 1), b.at(0));
        EXPECT_EQ(a.await(1), "0:ok");
        tamper_with_stream(cables[0], flip(byte, 0x40, 1));
        a.post(1, Opcode::kWrite, a.at(0, 1), b.at(target));
        if (following != 0) a.post(2, Opcode::kWrite, a.at(1, following), b.at(target + 1));
        EXPECT_EQ(a.await(following != 0 ? 2 : 1), following != 0 ? "1:ok 2:ok" : "1:ok");
        EXPECT_TRUE(b.bytes(target, 1 + following) == a.bytes(0, 1 + following));
      }
    }
    EXPECT_GE(count(0, "nic0.tcp_offload.retransmits"), 2 * 24);
    EXPECT_EQ(b.heard(), "");
  });
}

TEST_F(Iwarp, FinWaitsForTheCorruptedFpduBeforeIt) {
  params->nic.iwarp.markers = true;
  on_hosts([&] {
    for (const u32 byte : {0, 20}) {
      afresh([&](Station& a, Station& b) {
        join(a, b);
        tamper_with_stream(cables[0], flip(byte, 0x40, 1));
        cables[1].tamper = [](wire::Frame&) { return 0; };
        a.post(1, Opcode::kWrite, a.at(0, 600), b.at(64_KiB));
        EXPECT_EQ(b.heard(), "");
        a.qp().drain();
        EXPECT_EQ(b.heard(), "");
        cables[1].tamper = nullptr;
        EXPECT_EQ(a.await(1), "1:ok");
        EXPECT_TRUE(b.bytes(64_KiB, 600) == a.bytes(0, 600));
        EXPECT_EQ(b.heard(), "disconnect");
        mend_cables();
      });
    }
  });
}

TEST_F(Iwarp, BadFpduThatIsNeverSentAgainEndsTheConnection) {
  between([&](Station& a, Station& b) {
    join(a, b);
    tamper_with_stream(cables[0], [copies = 1](u32, ByteSpan bytes) mutable {
      bytes.back() ^= 1;
      return std::exchange(copies, 0);
    });
    a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
    EXPECT_EQ(b.heard(299ms), "");
    EXPECT_EQ(b.heard(2ms), "remote_operation_error close:reset");
    EXPECT_EQ(a.await(1), "1:remote_operation_error");
  });
}

TEST_F(Iwarp, ReadWhoseResponseHasABadCrcFailsWithBadResponse) {
  between([&](Station& a, Station& b) {
    join(a, b);
    tamper_with_stream(cables[1], flip(5000, 1));
    for (const u64 id : {1, 2, 3}) a.post(id, Opcode::kRead, a.at(64_KiB, 4000), b.at(0));
    EXPECT_EQ(a.await(3), "1:ok 2:bad_response 3:flushed");
  });
}

TEST_F(Iwarp, RefusedFpduFailsAloneAmongThoseOfItsSegment) {
  between([&](Station& a, Station& b) {
    join(a, b);
    // Each is lost while it travels alone, and then all three are sent again together.
    tamper_with_stream(cables[0],
                       [](u32, ByteSpan bytes) { return bytes.size() == 3 * 28 ? 1 : 0; });
    for (const u64 id : {1, 2, 3})
      a.post(id, Opcode::kWrite, a.at(0, 8), id == 2 ? hsi::Sge{0, 0, 0xbad} : b.at(0));
    EXPECT_EQ(a.await(3), "1:ok 2:remote_access_error 3:flushed");
  });
}

TEST_F(Iwarp, RefusedFpduThatStraddlesSegmentsFailsItsRequest) {
  between([&](Station& a, Station& b) {
    a.connect(b.host, {}, hsi::kMinIwarpMss);
    b.heard();
    b.accept();
    a.heard();
    a.send_rtr();
    a.post(1, Opcode::kWrite, a.at(0, 1000), b.at(0));
    a.post(2, Opcode::kWrite, a.at(0, 100), b.at(256_KiB - 99));
    EXPECT_EQ(a.await(2), "1:ok 2:remote_access_error");
    EXPECT_GT(b.statistics().unalign_rx_comp, 1);
  });
}

TEST_F(Iwarp, WriteWhosePagesCannotBeFoundFails) {
  between([&](Station& a, Station& b) {
    join(a, b);
    ecore_rdma_register_tid_in_params region{.pd = b.domain.id(),
                                             .local_write = true,
                                             .remote_write = true,
                                             .pbl_ptr = 8,
                                             .page_size_log = 12,
                                             .length = 8_KiB};
    ASSERT_EQ(ecore_rdma_alloc_tid(b.hwfn(), &region.itid), ECORE_SUCCESS);
    ASSERT_EQ(ecore_rdma_register_tid(b.hwfn(), &region), ECORE_SUCCESS);
    a.post(1, Opcode::kWrite, a.at(0, 8), b.at(0));
    a.post(2, Opcode::kWrite, a.at(0, 8), {0, 8, hsi::make_key(region.itid, 0)});
    a.post(3, Opcode::kWrite, a.at(0, 8), b.at(0));
    EXPECT_EQ(a.await(3), "1:ok 2:remote_operation_error 3:flushed");
    EXPECT_EQ(b.heard(), "qp_catastrophic close:reset");
  });
}

TEST_F(Iwarp, WriteToAQpThatHasJustFailedIsNeverOk) {
  on_hosts([&] {
    for (const auto fail : {&verbs::QueuePair::fail_sends, &verbs::QueuePair::disconnect}) {
      afresh([&](Station& a, Station& b) {
        join(a, b);
        for (u64 id = 0; id < 16; ++id)
          a.post(id, Opcode::kWrite, a.at(0, 8_KiB), b.at(64_KiB + id * 8_KiB));
        tamper_with_stream(
            cables[1], [copies = 0](u32, ByteSpan) mutable { return std::exchange(copies, 1); });
        (b.qp().*fail)();
        const std::string completions = " " + a.await(16);
        EXPECT_THAT(completions, testing::EndsWith("15:flushed"));
        for (u64 id = 0; completions.find(fmt::format(" {}:ok", id)) != std::string::npos; ++id)
          EXPECT_TRUE(b.bytes(64_KiB + id * 8_KiB, 8_KiB) == a.bytes(0, 8_KiB)) << id;
        mend_cables();
      });
    }
  });
}

TEST_F(Iwarp, RefusalAfterTheFinResetsTheConnection) {
  between([&](Station& a, Station& b) {
    join(a, b);
    b.qp().drain();
    EXPECT_EQ(a.heard(), "disconnect");
    a.post(1, Opcode::kSend, a.at(0, 8));
    EXPECT_EQ(a.await(1), "1:flushed");
    EXPECT_EQ(b.heard(), "rq_empty close:reset");
  });
}

TEST_F(Iwarp, BothEndsRefuseAtOnceAndStillClose) {
  between([&](Station& a, Station& b) {
    join(a, b);
    for (Station* end : {&a, &b}) end->post(1, Opcode::kSend, end->at(0, 8));
    for (Station* end : {&a, &b}) {
      EXPECT_EQ(end->await(1), "1:flushed");
      EXPECT_EQ(end->heard(), "rq_empty close:reset");
    }
  });
}

}  // namespace
}  // namespace qedsim::sim
