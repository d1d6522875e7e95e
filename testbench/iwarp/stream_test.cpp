// What crosses a connection, and what the NIC answers to a peer that breaks the rules.
#include "testbench/iwarp/rig.h"

#include "hal/base/crc.h"

namespace qedsim::sim {
namespace {

using enum wire::RdmapOpcode;

struct Offence {
  const char* name;
  std::vector<u8> ulpdu;
  const char* terminate;
  const char* event = "remote_operation_error";
};

std::vector<u8> with_byte(std::vector<u8> ulpdu, std::size_t offset, u8 value) {
  ulpdu[offset] = value;
  return ulpdu;
}

/// The numbers are those of RFC 5040, 4.8 and RFC 5041, 7.2. One receive of 100 bytes is posted.
std::vector<Offence> offences_against(const Party& victim, hsi::Sge closed, hsi::Sge foreign) {
  constexpr const char* kProtection = "remote_protection_error";
  const hsi::Sge open = victim.at(64_KiB, 8);
  const hsi::Sge unknown{open.address, 8, open.key ^ 1};
  const hsi::Sge beyond = victim.at(256_KiB - 7, 8);
  const hsi::Sge wrapping{~u64{0} - 3, 8, open.key};
  const std::vector<u8> data(8, 0xee);
  const auto write = [&](hsi::Sge sink) { return ulpdu_of(tagged(kWrite, sink), data); };
  const std::vector<u8> send = ulpdu_of(untagged(kSend, 1), data);
  return {
      {"write with a wrong STag", write(unknown), "1/1/0", kProtection},
      {"write past the end", write(beyond), "1/1/1", kProtection},
      {"write to another domain", write(foreign), "1/1/2", kProtection},
      {"write that wraps", write(wrapping), "1/1/3", kProtection},
      {"write without the right", write(closed), "0/1/2", kProtection},
      {"read with a wrong STag", read_request(1, unknown), "0/1/0", kProtection},
      {"read past the end", read_request(1, beyond), "0/1/1", kProtection},
      {"read without the right", read_request(1, closed), "0/1/2", kProtection},
      {"read from another domain", read_request(1, foreign), "0/1/3", kProtection},
      {"read that wraps", read_request(1, wrapping), "0/1/4", kProtection},
      {"invalidation of a plain region", ulpdu_of(untagged(kSendInv, 1, open.key)), "0/1/9",
       kProtection},
      {"tagged DDP version 2", with_byte(write(open), 0, 0xc2), "1/1/4"},
      {"untagged DDP version 0", with_byte(send, 0, 0x40), "1/2/6"},
      {"RDMAP version 2", with_byte(send, 1, 0x83), "0/2/5"},
      {"opcode 8, which is immediate data", with_byte(send, 1, 0x48), "0/2/6"},
      {"response to no read", ulpdu_of(tagged(kReadResponse, open), data), "0/2/6"},
      {"queue 3", with_byte(send, 9, 3), "1/2/1"},
      {"second MSN first", with_byte(send, 13, 2), "1/2/3"},
      {"offset after a gap", with_byte(send, 17, 4), "1/2/4"},
      {"send too long", ulpdu_of(untagged(kSend, 1), std::vector<u8>(101, 0xee)), "1/2/5"},
      {"half a header", std::vector<u8>(send.begin(), send.begin() + 9), "0/2/7"},
  };
}

TEST_F(Iwarp, EachOffenceDrawsItsTerminateAndPlacesNothing) {
  between([&](Station&, Station& b) {
    const verbs::MemoryRegion closed(b.domain, *b.memory);
    const Party stranger(b.host);
    const std::vector<u8> before = b.bytes(0, 256_KiB);
    for (const Offence& offence : offences_against(b, closed.slice(0, 8), stranger.at(0, 8))) {
      SCOPED_TRACE(offence.name);
      b.qp().reset();
      b.receive(1, b.at(0, 100));
      RawPeer peer = accepted_by(b);
      peer.send(offence.ulpdu);
      peer.send(ulpdu_of(tagged(kWrite, b.at(0)), std::vector<u8>(8, 0xee)));
      EXPECT_EQ(terminate_to(peer), offence.terminate);
      EXPECT_EQ(b.heard(), offence.event);
      EXPECT_EQ(b.state(), ECORE_ROCE_QP_STATE_SQE);
      EXPECT_EQ(peer.socket.status(), sockets::Status::kEndOfStream);
      peer.socket.close();
      EXPECT_EQ(b.heard(), "close:reset");
      EXPECT_NE(b.await(1), "1:ok");
      EXPECT_TRUE(b.bytes(0, 256_KiB) == before);
    }
  });
}

TEST_F(Iwarp, ResponseMayFillNothingButTheReadThatIsDue) {
  between([&](Station&, Station& b) {
    const hsi::Sge sink = b.at(64_KiB, 8);
    for (const auto& [place, terminate] : std::to_array<std::pair<hsi::Sge, const char*>>(
             {{{sink.address, 8, sink.key + 1}, "1/1/0"},
              {b.at(64_KiB + 8, 8), "1/1/1"},
              {b.at(64_KiB, 9), "1/1/1"},
              {b.at(64_KiB, 7), "0/2/7"}})) {
      b.qp().reset();
      RawPeer peer = accepted_by(b);
      peer.send(ulpdu_of(tagged(kWrite, {})));
      b.post(1, Opcode::kRead, sink, {0, 8, 1});
      ASSERT_TRUE(peer.next_fpdu());
      peer.send(ulpdu_of(tagged(kReadResponse, place), std::vector<u8>(place.length, 0xee)));
      EXPECT_EQ(terminate_to(peer), terminate);
      EXPECT_EQ(b.await(1), "1:bad_response");
      EXPECT_THAT(b.bytes(64_KiB, 16), testing::Each(testing::Ne(0xee)));
      peer.socket.close();
      b.heard();
    }
  });
}

TEST_F(Iwarp, PeerThatNeverClosesAfterATerminateIsReset) {
  params->nic.mpa.timeout = 5ms;
  between([&](Station&, Station& b) {
    RawPeer peer = accepted_by(b);
    peer.send(ulpdu_of(untagged(kSend, 1)));
    EXPECT_EQ(terminate_to(peer), "1/2/2");
    EXPECT_EQ(b.heard(4ms), "rq_empty");
    EXPECT_EQ(b.heard(2ms), "close:reset");
  });
}

TEST_F(Iwarp, PayloadThatCannotBeMovedResetsTheConnectionAndNothingFollowsIt) {
  between([&](Station& a, Station& b) {
    Station kernel(a.host, {.privileged = true});
    const hsi::Sge nowhere{8, 8, hsi::kReservedLkey};
    // Its tuples are random bytes.
    const verbs::MemoryRegion guarded(kernel.domain, *kernel.memory, {.dif = true, .length = 512});
    const std::vector<u8> before = b.bytes(0, 512);
    for (const auto& [source, completions] : std::to_array<std::pair<hsi::Sge, const char*>>(
             {{nowhere, "1:local_qp_operation_error 2:flushed"},
              {guarded.slice(0, 512), "1:signature_error 2:flushed"}})) {
      join(kernel, b);
      kernel.post(1, Opcode::kWrite, source, b.at(0));
      kernel.post(2, Opcode::kWrite, kernel.at(0, 8), b.at(0));
      EXPECT_EQ(kernel.await(2), completions);
      EXPECT_EQ(kernel.heard(), "qp_catastrophic close:reset");
      EXPECT_EQ(b.heard(), "disconnect:reset close:reset");
      EXPECT_EQ(b.bytes(0, 512), before);
      for (Station* station : {&kernel, &b}) station->qp().reset();
    }
  });
}

/// The fault is found while earlier requests still await their ACKs.
TEST_F(Iwarp, PayloadThatCannotBeMovedIsBlamedOnItsOwnRequest) {
  between([&](Station& a, Station& b) {
    Station kernel(a.host, {.privileged = true});
    join(kernel, b);
    cables[1].tamper = [](wire::Frame&) { return 0; };
    kernel.post(1, Opcode::kWrite, kernel.at(0, 8), b.at(0));
    kernel.post(2, Opcode::kWrite, {8, 8, hsi::kReservedLkey}, b.at(0));
    kernel.post(3, Opcode::kWrite, kernel.at(0, 8), b.at(0));
    EXPECT_EQ(kernel.await(3), "1:flushed 2:local_qp_operation_error 3:flushed");
  });
}

TEST_F(Iwarp, EmptyReadAndWriteNeedNoKey) {
  between([&](Station& a, Station& b) {
    join(a, b);
    a.post(1, Opcode::kWrite, a.at(0, 0), {~u64{0}, 0, 0xbad});
    a.post(2, Opcode::kRead, a.at(0, 0), {~u64{0}, 0, 0xbad});
    EXPECT_EQ(a.await(2), "1:ok 2:ok");
    EXPECT_EQ(b.heard(), "");
  });
}

TEST_F(Iwarp, FourKindsOfSendHaveTheirOpcodesAndTakeKeysAway) {
  between([&](Station& a, Station& b) {
    Station owner(a.host, {.privileged = true});
    join(owner, b);
    std::vector<int> opcodes;
    cables[1].tamper = [&](wire::Frame& frame) {
      constexpr std::size_t kRdmapControl = 14 + 20 + 32 + 2 + 1;
      if (frame.size() > kRdmapControl) opcodes.push_back(frame.bytes()[kRdmapControl] & 15);
      return 1;
    };
    verbs::FastRegion lent(owner.domain);
    for (const bool solicited : {false, true}) {
      owner.qp().post(1, lent.registration(*owner.memory, {.remote_write = true}));
      EXPECT_EQ(owner.await(1), "1:ok");
      for (const auto key : {std::optional<u32>(), std::optional(lent.key())}) {
        owner.receive(2, owner.at(0, 8));
        b.post(3, Opcode::kSend, b.at(0, 8), {}, {.solicited = solicited, .invalidate = key});
        EXPECT_EQ(owner.await(1), "2:ok");
        EXPECT_EQ(owner.last.invalidated, key);
      }
    }
    EXPECT_THAT(opcodes, testing::ElementsAre(3, 4, 5, 6));
    mend_cables();
    b.post(4, Opcode::kWrite, b.at(0, 8), lent.slice(0, 8));
    EXPECT_EQ(owner.heard(), "remote_protection_error close:reset");
  });
}

TEST_F(Iwarp, W1FpdusCutAtEveryByteOrPackedArePlacedAlike) {
  between([&](Station& a, Station& b) {
    RawPeer peer = accepted_by(b);
    u32 msn = 0;
    for (const u32 piece : {1, 3, 1000}) {
      const u64 base = 64_KiB + 256 * piece / 4;
      std::vector<u8> stream;
      for (u32 length = 0; length < 8; ++length) {
        b.receive(length, b.at(base + 8 * length, 8));
        const Buffer fpdu = peer.framer.frame(ulpdu_of(untagged(kSend, ++msn), a.bytes(0, length)));
        stream.insert(stream.end(), fpdu.bytes().begin(), fpdu.bytes().end());
      }
      const u64 unaligned = b.statistics().unalign_rx_comp;
      for (std::size_t at = 0; at < stream.size(); at += piece) {
        peer.write(ByteView(stream).subspan(at, std::min<std::size_t>(piece, stream.size() - at)));
        peer.socket.flush();
      }
      EXPECT_EQ(b.await(8), "0:ok 1:ok 2:ok 3:ok 4:ok 5:ok 6:ok 7:ok");
      for (u32 length = 0; length < 8; ++length)
        EXPECT_EQ(b.bytes(base + 8 * length, length), a.bytes(0, length));
      EXPECT_EQ(b.statistics().unalign_rx_comp - unaligned, piece < stream.size() ? 8 : 0);
    }
  });
}

TEST_F(Iwarp, W1PackedFpdusWaitForASlowHostAndNoneIsLost) {
  params->nic.pcie.lanes = 1;
  params->nic.dma.transfers = 1;
  between([&](Station& a, Station& b) {
    RawPeer peer = accepted_by(b);
    std::vector<u8> stream;
    for (u32 at = 0; at < 4000; at += 4) {
      const Buffer fpdu =
          peer.framer.frame(ulpdu_of(tagged(kWrite, b.at(64_KiB + at)), a.bytes(at, 4)));
      stream.insert(stream.end(), fpdu.bytes().begin(), fpdu.bytes().end());
    }
    peer.write(stream);
    EXPECT_EQ(peer.socket.flush(), sockets::Status::kOk);
    EXPECT_EQ(b.heard(), "");
    EXPECT_EQ(b.bytes(64_KiB, 4000), a.bytes(0, 4000));
  });
}

TEST_F(Iwarp, W1FpduWithABadCrcNeverReachesDdp) {
  between([&](Station& a, Station& b) {
    RawPeer peer = accepted_by(b);
    const std::vector<u8> before = b.bytes(0, 100);
    const Buffer fpdu = peer.framer.frame(ulpdu_of(tagged(kWrite, b.at(0)), a.bytes(0, 100)));
    fpdu.bytes()[50] ^= 1;
    peer.write(fpdu.bytes());
    EXPECT_EQ(terminate_to(peer), "2/0/2");
    EXPECT_EQ(b.bytes(0, 100), before);
    EXPECT_EQ(count(1, "nic0.rdmap.segments"), 0);
  });
}

TEST_F(Iwarp, W2MarkersAreSentOnRequestAcrossTheWrapAndCheckedOnArrival) {
  params->nic.iwarp.markers = true;
  params->nic.tcp_offload.initial_sequence = 0xffffffff - 777;
  between([&](Station&, Station& b) {
    RawPeer peer = accepted_by(b, {}, {.markers = true});
    peer.framer = transport::MpaFramer({.crc = true, .markers = true});
    peer.send(read_request(1, b.at(0, 3000)));
    // One FPDU of 2 + 14 + 3000 + 4 bytes, with a marker before it and five in it.
    std::vector<u8> stream(3020 + 6 * 4);
    ASSERT_EQ(peer.socket.read_all(stream, cpu.now() + 1ms).status, sockets::Status::kOk);
    for (u32 at = 0; at < stream.size(); at += 512)
      EXPECT_EQ(stream[at + 2] << 8 | stream[at + 3], at == 0 ? 0 : at - 4);
    peer.deframer = transport::MpaDeframer({.crc = true, .markers = true});
    ByteView unread = stream;
    EXPECT_EQ(peer.deframer.take(unread).value().error, wire::StreamError::kNone);

    const Buffer fpdu = peer.framer.frame(ulpdu_of(tagged(kWrite, b.at(0)), b.bytes(0, 600)));
    fpdu.bytes()[512 - 56 + 3] += 4;
    const ByteView covered = fpdu.bytes().first(fpdu.size() - 4);
    encode_into(fpdu.bytes().last(4), wire::FpduCrc{crc32c_of(covered)});
    peer.write(fpdu.bytes());
    EXPECT_EQ(terminate_to(peer), "2/0/3");
  });
}

TEST_F(Iwarp, W5RequestsThatIwarpLacksFailToPostByName) {
  between([&](Station& a, Station& b) {
    join(a, b);
    const auto refuses = [&](Opcode opcode, std::optional<u32> immediate, const char* words) {
      EXPECT_THAT([&] { a.post(1, opcode, a.at(0, 8), b.at(0), {.immediate = immediate}); },
                  testing::ThrowsMessage<verbs::Error>(testing::HasSubstr(words)));
    };
    const u64 doorbells = count(0, "nic0.doorbell.sq");
    refuses(Opcode::kSend, 7, "iWARP has no send with immediate");
    refuses(Opcode::kWrite, 7, "iWARP has no write with immediate");
    refuses(Opcode::kFetchAdd, std::nullopt, "iWARP has no fetch_add");
    refuses(Opcode::kFlush, std::nullopt, "iWARP has no flush");
    EXPECT_EQ(a.heard(), "");
    EXPECT_EQ(count(0, "nic0.doorbell.sq"), doorbells);
    a.post(2, Opcode::kWrite, a.at(0, 8), b.at(0));
    EXPECT_EQ(a.await(1), "2:ok");
  });
}

TEST_F(Iwarp, MssOfConnectCutsMessagesAndStatisticsCountThem) {
  between([&](Station& a, Station& b) {
    a.connect(b.host, {}, 12 + 2 + 14 + 1000 + 4);
    b.heard();
    b.accept();
    a.heard();
    a.send_rtr();
    EXPECT_EQ(b.heard(), "passive_complete");
    const auto lose = [&](u32 nth) {
      cables[1].tamper = [left = nth](wire::Frame&) mutable { return --left == 0 ? 0 : 1; };
    };
    lose(5);
    b.post(1, Opcode::kWrite, b.at(0, 16'000), a.at(64_KiB));
    EXPECT_EQ(b.await(1), "1:ok");
    lose(1);
    b.post(2, Opcode::kWrite, b.at(0, 1), a.at(64_KiB));
    EXPECT_EQ(b.await(1), "2:ok");

    const ecore_rdma_stats_out_params sender = b.statistics();
    EXPECT_EQ(sender.sent_bytes, 16'001);
    EXPECT_EQ(sender.sent_pkts, 17);
    EXPECT_EQ(sender.iwarp_tx_fast_rxmit_cnt, 1);
    EXPECT_EQ(sender.iwarp_tx_slow_start_cnt, 1);
    EXPECT_EQ(a.statistics().rcv_bytes, 16'001);
    EXPECT_EQ(a.statistics().rcv_pkts, 17);
  });
}

}  // namespace
}  // namespace qedsim::sim
