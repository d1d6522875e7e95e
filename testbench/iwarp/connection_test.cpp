// How connections begin and end, through ecore's seven functions.
#include "testbench/iwarp/rig.h"

namespace qedsim::sim {
namespace {

using testing::EndsWith;

void expect_a_write_lands(Station& from, Station& to) {
  from.post(1, Opcode::kWrite, from.at(0, 9000), to.at(64_KiB));
  EXPECT_EQ(from.await(1), "1:ok");
  EXPECT_EQ(to.bytes(64_KiB, 9000), from.bytes(0, 9000));
}

TEST_F(Iwarp, HandshakeCarriesPrivateDataAndBothSidesCloseInGoodOrder) {
  between([&](Station& a, Station& b) {
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_INIT);
    const std::string longest(508, 'x');
    join(a, b, {.private_data = longest}, {.private_data = "welcome"});
    EXPECT_EQ(a.told.private_data, "welcome");
    EXPECT_EQ(b.told.private_data, longest);
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_RTS);
    expect_a_write_lands(b, a);

    b.receive(7, b.at(0, 100));
    a.qp().drain();
    EXPECT_EQ(b.heard(), "disconnect");
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_SQD);
    EXPECT_EQ(b.state(), ECORE_ROCE_QP_STATE_RTS);
    b.qp().drain();
    EXPECT_EQ(b.heard(), "close");
    EXPECT_EQ(a.heard(), "disconnect close");
    EXPECT_EQ(b.await(1), "7:flushed");
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_ERR);
    EXPECT_EQ(a.abort(), ECORE_INVAL);
    EXPECT_EQ(count(0, "nic0.tcp_offload.resets_sent"), 0);
  });
}

TEST_F(Iwarp, CloseThatCutsARequestShortIsNotClean) {
  between([&](Station& a, Station& b) {
    join(a, b);
    for (u64 id = 0; id < 16; ++id) a.post(id, Opcode::kWrite, a.at(0, 256_KiB), b.at(0));
    a.qp().drain();
    EXPECT_EQ(b.heard(), "disconnect");
    b.qp().drain();
    EXPECT_EQ(a.heard(), "disconnect close:reset");
    EXPECT_THAT(a.await(16), EndsWith("15:flushed"));
  });
}

TEST_F(Iwarp, Revision1NeedsNoAnswerToTheReplyAndHasRoomFor512Bytes) {
  params->nic.iwarp.mpa_revision = 1;
  between([&](Station& a, Station& b) {
    EXPECT_EQ(a.connect(b.host, {.private_data = std::string(513, 'x')}), ECORE_INVAL);
    EXPECT_EQ(a.connect(b.host, {.private_data = std::string(512, 'x')}), ECORE_SUCCESS);
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(b.told.private_data.size(), 512);
    b.accept();
    EXPECT_EQ(a.heard(), "active_complete");
    EXPECT_EQ(b.heard(), "passive_complete");
    expect_a_write_lands(a, b);
  });
}

TEST_F(Iwarp, RejectionCarriesItsReasonAndTheQpCanTryAgain) {
  between([&](Station& a, Station& b) {
    a.connect(b.host);
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(b.reject("not today"), ECORE_SUCCESS);
    EXPECT_EQ(b.accept(), ECORE_INVAL);
    EXPECT_EQ(a.heard(), "active_complete:refused");
    EXPECT_EQ(a.told.private_data, "not today");
    EXPECT_EQ(b.heard(), "passive_complete:refused");
    join(a, b);
  });
}

/// RFC 6581, 10.
TEST_F(Iwarp, Revision1ResponderClosesOnAnEnhancedRequest) {
  params->nic.iwarp.mpa_revision = 1;
  between([&](Station&, Station& b) {
    RawPeer peer = dial();
    peer.write(wire::build_mpa_frame(wire::mpa_request_for({})));
    EXPECT_FALSE(peer.next_frame());
    EXPECT_EQ(peer.socket.status(), sockets::Status::kReset);
    EXPECT_EQ(b.heard(), "");
    accepted_by(b, {}, {.revision = 2});  // Without the S bit it is not enhanced.
  });
}

/// RFC 6581, 9.1.
TEST_F(Iwarp, InitiatorIsToldTheDepthsOfAnAcceptAndOfAReject) {
  between([&](Station& a, Station& b) {
    sockets::Listener listener(a.host.sockets(), kListenPort);
    for (const bool rejected : {true, false}) {
      b.connect(a.host, {.ord = 8, .ird = 8});
      RawPeer peer(listener.accept().value(), cpu);
      ASSERT_TRUE(peer.next_frame());
      const u16 ord = rejected ? 40 : 3;
      peer.write(wire::build_mpa_frame({.is_reply = true,
                                        .rejected = rejected,
                                        .revision = 2,
                                        .depths = wire::MpaDepths{.ird = 21, .ord = ord}}));
      if (rejected) peer.socket.close();
      EXPECT_EQ(b.heard(), rejected ? "active_complete:refused" : "active_mpa_reply");
      EXPECT_EQ(b.told.ord, 21);
      EXPECT_EQ(b.told.ird, ord);
    }
  });
}

TEST_F(Iwarp, SynOfAnyLengthIsAnswered) {
  between([&](Station&, Station&) {
    std::vector<std::string> answers;
    cables[1].tamper = [&](wire::Frame& frame) {
      const auto network = wire::parse_network_layer(wire::parse_link_layer(frame.bytes()).value());
      const wire::TcpSegment segment = wire::parse_tcp(network.value().payload).value();
      answers.push_back(fmt::format("{} {} {}", name_of(segment.type()),
                                    segment.header.acknowledgment,
                                    segment.options.timestamps.has_value()));
      return 0;
    };
    const verbs::PortAddress from = address_of(0);
    const verbs::PortAddress to = address_of(1);
    // With 66 bytes of headers, the frames have 66, 256, 257 and 4214 bytes.
    for (const u16 length : std::to_array<u16>({0, 190, 191, 4148})) {
      inject(1, wire::build_tcp({from.mac, to.mac, 0, from.gid, to.gid,
                                 static_cast<u16>(1000 + length), kListenPort},
                                {{.sequence = 70, .syn = true},
                                 {.timestamps = wire::TcpTimestamps{1, 0}},
                                 std::vector<u8>(length)}));
      cpu.spend(100us);
      EXPECT_THAT(std::exchange(answers, {}), testing::ElementsAre("tcp_syn_ack 71 true"))
          << length;
    }
    mend_cables();
  });
}

TEST_F(Iwarp, WildcardListenerKeepsToTheVlanThatItNames) {
  between([&](Station& a, Station& b) {
    b.stop_listening();
    b.listen(16, 7);
    a.connect(b.host);
    EXPECT_EQ(a.heard(), "active_complete:reset");
  });
}

TEST_F(Iwarp, SynWithoutAListenerIsResetByTheHostsOwnStack) {
  between([&](Station& a, Station& b) {
    EXPECT_EQ(b.stop_listening(), ECORE_SUCCESS);
    a.connect(b.host);
    EXPECT_EQ(a.heard(), "active_complete:reset");
    EXPECT_EQ(count(1, "nic0.sockets.resets_sent"), 1);
    EXPECT_EQ(count(1, "nic0.tcp_offload.connections"), 0);
  });
}

TEST_F(Iwarp, UnansweredSynTimesOutAfterItsRetries) {
  params->nic.tcp_offload.syn_retries = 2;
  between([&](Station& a, Station& b) {
    cut_cables();
    a.connect(b.host);
    EXPECT_EQ(a.heard(3ms + 6ms + 12ms - 100us), "");
    EXPECT_EQ(a.heard(), "active_complete:timeout");
  });
}

TEST_F(Iwarp, UnansweredRequestTimesOut) {
  params->nic.mpa.timeout = 5ms;
  between([&](Station& a, Station& b) {
    a.connect(b.host);
    EXPECT_EQ(a.heard(4900us), "");
    EXPECT_EQ(a.heard(), "active_complete:timeout");
    EXPECT_EQ(b.heard(), "mpa_request passive_complete:reset");
  });
}

TEST_F(Iwarp, FullBacklogDropsSynsUntilThereIsRoom) {
  between([&](Station& a, Station& b) {
    b.stop_listening();
    b.listen(1);
    Station late(a.host);
    a.connect(b.host, {.private_data = "first"});
    late.connect(b.host, {.private_data = "second"});
    EXPECT_EQ(b.heard(5ms), "mpa_request");
    EXPECT_EQ(b.told.private_data, "first");
    b.reject();
    EXPECT_EQ(b.heard(5ms), "passive_complete:refused mpa_request");
    EXPECT_EQ(b.told.private_data, "second");
    EXPECT_EQ(late.heard(), "");
  });
}

TEST_F(Iwarp, ListenerTakesItsWaitingConnectionsWithIt) {
  between([&](Station& a, Station& b) {
    a.connect(b.host);
    EXPECT_EQ(b.heard(), "mpa_request");
    b.stop_listening();
    EXPECT_EQ(a.heard(), "active_complete:reset");
    EXPECT_EQ(b.heard(), "");
    EXPECT_EQ(b.accept(), ECORE_INVAL);
  });
}

TEST_F(Iwarp, TcpAbortResetsAHandshakeOrAConnection) {
  between([&](Station& a, Station& b) {
    a.connect(b.host);
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(a.abort(), ECORE_SUCCESS);
    EXPECT_EQ(a.heard(), "active_complete:aborted");
    EXPECT_EQ(b.heard(), "passive_complete:reset");

    join(a, b);
    a.receive(1, a.at(0, 8));
    EXPECT_EQ(a.abort(), ECORE_SUCCESS);
    EXPECT_EQ(a.heard(), "close:reset");
    EXPECT_EQ(b.heard(), "disconnect:reset close:reset");
    EXPECT_EQ(a.await(1), "1:flushed");
  });
}

TEST_F(Iwarp, QpGoesThroughErrorToIdleAndIsConnectedAgain) {
  between([&](Station& a, Station& b) {
    EXPECT_THROW(a.qp().drain(), verbs::Error);
    join(a, b);
    expect_a_write_lands(a, b);
    EXPECT_EQ(a.connect(b.host), ECORE_INVAL);
    a.qp().disconnect();
    EXPECT_EQ(a.heard(), "close:reset");
    EXPECT_EQ(b.heard(), "disconnect:reset close:reset");
    EXPECT_EQ(a.connect(b.host), ECORE_INVAL);
    EXPECT_THROW(a.qp().ready_to_send(), verbs::Error);
    a.qp().drain();
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_ERR);

    for (Station* station : {&a, &b}) station->qp().reset();
    EXPECT_EQ(a.state(), ECORE_ROCE_QP_STATE_INIT);
    join(a, b);
    expect_a_write_lands(b, a);
  });
}

TEST_F(Iwarp, CallsThatCannotBeAreRefused) {
  between([&](Station& a, Station& b) {
    EXPECT_EQ(b.listen(), ECORE_EXISTS);
    EXPECT_EQ(a.listen(0), ECORE_INVAL);
    EXPECT_EQ(a.stop_listening(), ECORE_INVAL);
    EXPECT_EQ(a.send_rtr(), ECORE_INVAL);
    for (const Wishes& wishes : {Wishes{33, 0}, Wishes{0, 33}, Wishes{0, 0, std::string(509, 'x')}})
      EXPECT_EQ(a.connect(b.host, wishes), ECORE_INVAL);
    EXPECT_EQ(a.connect(b.host, {}, 87), ECORE_INVAL);
    ecore_rdma_create_qp_out_params datagram_qp{};
    EXPECT_EQ(ecore_roce_create_ud_qp(a.hwfn(), &datagram_qp), ECORE_NOTIMPL);

    a.connect(b.host);
    EXPECT_EQ(b.heard(), "mpa_request");
    EXPECT_EQ(a.send_rtr(), ECORE_INVAL);
    EXPECT_EQ(a.reject(), ECORE_INVAL);
    EXPECT_EQ(b.accept({.ord = 33}), ECORE_INVAL);
    EXPECT_EQ(b.accept({32, 32}), ECORE_SUCCESS);
  });
}

TEST_F(Iwarp, StrangerIsResetWithoutAWordToTheUser) {
  params->nic.mpa.timeout = 1ms;
  between([&](Station&, Station& b) {
    std::vector<u8> wrong_key = wire::build_mpa_frame({});
    wrong_key[0] = 'N';
    std::vector<u8> too_long = wire::build_mpa_frame({});
    too_long[18] = 3;
    for (const std::vector<u8>& greeting :
         {wrong_key, too_long, wire::build_mpa_frame({.is_reply = true}),
          wire::build_mpa_frame({.revision = 3}), std::vector<u8>{'M'}}) {
      RawPeer peer = dial();
      peer.write(greeting);
      EXPECT_EQ(b.heard(2ms), "");
      EXPECT_EQ(peer.socket.status(), sockets::Status::kReset);
    }
  });
}

/// Every step of the handshake, and the traffic after it, is cut off by each side.
TEST_F(Iwarp, QpCanBeDestroyedAtAnyMoment) {
  on_hosts([&] {
    for (u32 step = 0; step < 160 && !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      afresh([&](Station& a, Station& b) {
        std::string log;
        a.connect(b.host);
        a.post(1, Opcode::kRead, a.at(0, 100'000), b.at(0));
        for (u32 tick = 0; tick < step / 2; ++tick) {
          if (b.heard(1us) == "mpa_request") b.accept();
          const std::string news = a.heard(0us);
          if (news == "active_mpa_reply") a.send_rtr();
          log += news;
        }
        (step % 2 == 0 ? a : b).qps.clear();
        b.stop_listening();
        EXPECT_THAT(log + a.heard(), testing::ContainsRegex("(complete|close):[a-z]+$"));
      });
    }
    EXPECT_EQ(count(0, "root_complex.dma_faults") + count(1, "root_complex.dma_faults"), 0);
    EXPECT_GT(count(1, "nic0.rdmap.data_packets"), 0);
    afresh([](Station& a, Station& b) { join(a, b); });
  });
}

TEST_F(Iwarp, W3EachOrdEndsNoGreaterThanThePeersIrd) {
  between([&](Station& a, Station& b) {
    join(a, b, {.ord = 20, .ird = 16}, {.ord = 32, .ird = 2});
    EXPECT_EQ(std::pair(+b.told.ord, +b.told.ird), std::pair(16, 2));
    EXPECT_EQ(std::pair(+a.told.ord, +a.told.ird), std::pair(2, 16));
    // A third Read at once would overflow b's queue.
    for (u64 id = 0; id < 9; ++id) a.post(id, Opcode::kRead, a.at(64_KiB, 16_KiB), b.at(0));
    EXPECT_THAT(a.await(9), EndsWith("7:ok 8:ok"));
    EXPECT_EQ(b.heard(), "");
  });
}

TEST_F(Iwarp, W4PassiveSideHoldsItsSendUntilTheFirstFpdu) {
  between([&](Station&, Station& b) {
    RawPeer peer = accepted_by(b);
    b.post(1, Opcode::kSend, b.at(0, 5));
    EXPECT_FALSE(peer.next_fpdu());
    peer.send(ulpdu_of(tagged(RdmapOpcode::kWrite, {})));
    EXPECT_EQ(peer.next_fpdu().value().ulpdu.size(), 18 + 5);
    EXPECT_EQ(b.await(1), "1:ok");
  });
}

class ReadyToReceive : public Iwarp, public testing::WithParamInterface<IwarpParams::Rtr> {};

TEST_P(ReadyToReceive, W4ReleasesThePassiveSideAndTakesNoReceive) {
  params->nic.iwarp.rtr = GetParam();
  between([&](Station& a, Station& b) {
    a.receive(1, a.at(64_KiB, 100));
    b.receive(2, b.at(64_KiB, 100));
    // A Read as the message must work even where the users want no Reads.
    a.connect(b.host, {0, 0});
    EXPECT_EQ(b.heard(), "mpa_request");
    b.accept({0, 0});
    b.post(3, Opcode::kSend, b.at(0, 5));
    EXPECT_EQ(a.heard(), "active_mpa_reply");
    EXPECT_EQ(b.heard(), "");
    EXPECT_EQ(count(1, "nic0.mpa.fpdus_sent"), 0);
    a.send_rtr();
    EXPECT_EQ(b.heard(), "passive_complete");
    EXPECT_EQ(a.await(1), "1:ok");
    EXPECT_EQ(b.await(1), "3:ok");
    a.post(4, Opcode::kSend, a.at(0, 6));
    EXPECT_EQ(b.await(1), "2:ok");
    EXPECT_EQ(b.last.length, 6);
  });
}

INSTANTIATE_TEST_SUITE_P(, ReadyToReceive,
                         testing::Values(IwarpParams::Rtr::kSend, IwarpParams::Rtr::kWrite,
                                         IwarpParams::Rtr::kRead),
                         [](const auto& row) { return std::string(name_of(row.param)); });

TEST_F(Iwarp, W4InitiatorTerminatesOnAReplyThatItCannotMeet) {
  params->nic.iwarp.rtr = IwarpParams::Rtr::kWrite;
  between([&](Station& a, Station& b) {
    sockets::Listener listener(a.host.sockets(), kListenPort);
    for (const auto& [depths, terminate] : std::to_array<std::pair<wire::MpaDepths, const char*>>(
             {{{.peer_to_peer = true, .send_rtr = true}, "2/0/7"}, {{.ord = 33}, "2/0/6"}})) {
      b.qp().reset();
      b.connect(a.host);
      RawPeer peer(listener.accept().value(), cpu);
      EXPECT_TRUE(peer.next_frame().value().depths->write_rtr);
      peer.write(wire::build_mpa_frame({.is_reply = true, .revision = 2, .depths = depths}));
      EXPECT_EQ(terminate_to(peer), terminate);
      peer.socket.close();
      EXPECT_EQ(b.heard(), "active_complete:refused");
    }
  });
}

TEST_F(Iwarp, W4ResponderTerminatesOnAnotherMessageThanTheAgreedOne) {
  between([&](Station&, Station& b) {
    RawPeer peer = accepted_by(
        b, {}, {.revision = 2, .depths = wire::MpaDepths{.peer_to_peer = true, .send_rtr = true}});
    peer.send(ulpdu_of(tagged(RdmapOpcode::kWrite, {})));
    EXPECT_EQ(terminate_to(peer), "2/0/7");
    peer.socket.close();
    EXPECT_EQ(b.heard(), "passive_complete:refused");
  });
}

}  // namespace
}  // namespace qedsim::sim
