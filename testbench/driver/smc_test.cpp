#include "hal/wire/net/tcp.h"
#include "sim/drivers/smc/link_group.h"
#include "sim/drivers/smc/socket.h"
#include "testbench/driver/rig.h"

namespace qedsim::sim {
namespace {

namespace clc = wire::smc;

/// Host 0 connects, and host 1 listens.
class Smc : public Rig {
 protected:
  using Status = smc::Status;

  static constexpr u16 kPort = 7473;
  static constexpr u32 kRmb = 16_KiB;

  /// Closing all must also end every link group.
  void on_nodes(const std::function<void()>& body) {
    on_hosts([&] {
      for (const int host : {0, 1}) (nodes[host] = smc::Node::of(*hosts[host]))->join();
      listener.emplace(*nodes[1], kPort, smc::Options{.buffer = kRmb});
      body();
      listener.reset();
      for (const auto& node : nodes) {
        node->leave();
        EXPECT_TRUE(node->groups.empty());
      }
    });
  }

  void on_sockets(const std::function<void(smc::Socket& client, smc::Socket& server)>& body) {
    on_nodes([&] {
      auto [client, server] = connect();
      body(client, server);
    });
  }

  std::pair<smc::Socket, smc::Socket> connect(u32 buffer = kRmb) {
    smc::Socket client(*nodes[0], {.buffer = buffer});
    EXPECT_EQ(client.connect({address_of(1).gid, kPort}), Status::kOk);
    return {std::move(client), listener->accept().value()};
  }

  /// A client that offers SMC-R in its SYN, and whose CLC messages the test writes.
  sockets::Socket connect_by_hand() {
    sockets::Socket tcp(hosts[0]->sockets(), {.smc_r = true});
    EXPECT_EQ(tcp.connect({address_of(1).gid, kPort}), sockets::Status::kOk);
    return tcp;
  }

  static std::vector<u8> proposal(u8 version, clc::Modes modes_in_version_1) {
    clc::Proposal body{.growth_area = std::vector<u8>(40)};
    if (modes_in_version_1 != clc::Modes::kNone) body.subnets.emplace();
    return clc::build_clc(
        {{.type = clc::ClcType::kClcProposal, .version = version, .modes = modes_in_version_1},
         body,
         std::vector<u8>(version == 1 ? 0 : 72)});
  }

  static clc::Clc answer_on(sockets::Socket& tcp) {
    std::vector<u8> bytes(200);
    bytes.resize(tcp.read(bytes).bytes);
    return clc::parse_clc(bytes).value();
  }

  void ignore_at(int host, std::string_view type) {
    hosts[host]->message_gate().guard_with(
        [type](const verbs::MessageGate::Message& message) { return message.types[0] == type; });
  }

  /// Changes the type of the next CDC message that host 0 sends.
  void retype_next_message(u8 type) {
    cables[0].tamper = [type, is_done = false](wire::Frame& frame) mutable {
      // The message is followed by the ICRC.
      const ByteSpan message = frame.bytes().last(clc::kLinkMessageBytes + 4);
      if (is_done || !clc::parse_cdc(message.first(clc::kLinkMessageBytes))) return 1;
      is_done = true;
      frame = Buffer::copy_of(frame.bytes());
      frame.bytes().last(message.size()).front() = type;
      wire::seal_icrc(frame.bytes());
      return 1;
    };
  }

  /// Opens that many connections, closes them, and waits until their RMBs are spares.
  void leave_spares(u32 count) {
    std::vector<std::pair<smc::Socket, smc::Socket>> open;
    while (open.size() < count) open.push_back(connect());
    open.clear();
    cpu.spend(1ms);
  }

  static std::vector<u8> pattern(std::size_t size) {
    std::vector<u8> bytes(size);
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<u8>(i % 251);
    return bytes;
  }

  static std::vector<u8> read(smc::Socket& socket, std::size_t size) {
    std::vector<u8> bytes(size);
    bytes.resize(socket.read_all(bytes).bytes);
    return bytes;
  }

  static Status next_status(smc::Socket& socket) {
    Bytes<1> byte{};
    return socket.read(byte).status;
  }

  std::array<std::shared_ptr<smc::Node>, 2> nodes;
  std::optional<smc::Listener> listener;
};

TEST_F(Smc, BothEndsWriteAtOnceThroughRmbsOfDifferentSizes) {
  on_nodes([&] {
    auto ends = connect(64_KiB);
    const std::vector<u8> bytes = pattern(200'003);
    for (smc::Socket* end : {&ends.first, &ends.second}) {
      cpu.spawn([&, end] { EXPECT_EQ(end->write(bytes).status, Status::kOk); });
    }
    EXPECT_EQ(read(ends.first, bytes.size()), bytes);
    EXPECT_EQ(read(ends.second, bytes.size()), bytes);
    EXPECT_GT(count(0, "smc.writer_blocked"), 0U);
  });
}

TEST_F(Smc, ShutdownEndsOneDirectionOnly) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    client.write(pattern(10));
    client.shutdown();
    EXPECT_EQ(client.write(pattern(1)).status, Status::kClosed);
    EXPECT_EQ(read(server, 100), pattern(10));
    EXPECT_EQ(next_status(server), Status::kEndOfStream);
    server.write(pattern(20));
    server.close();
    EXPECT_EQ(read(client, 100), pattern(20));
    EXPECT_EQ(next_status(client), Status::kEndOfStream);
  });
  EXPECT_EQ(count(0, "smc.resets") + count(1, "smc.resets"), 0U);
}

TEST_F(Smc, CloseStillDeliversWhatThePeerHadNoRoomFor) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    client.write(pattern(2 * kRmb));
    client.close();
    cpu.spend(1s);
    EXPECT_EQ(read(server, 3 * kRmb), pattern(2 * kRmb));
    EXPECT_EQ(next_status(server), Status::kEndOfStream);
    EXPECT_EQ(server.write(pattern(1)).status, Status::kReset);
  });
}

TEST_F(Smc, CloseWithDataUnreadResetsABlockedWriter) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    cpu.spawn([&] {
      cpu.spend(1ms);
      server.close();
    });
    const auto [status, written] = client.write(pattern(3 * kRmb));
    EXPECT_EQ(status, Status::kReset);
    EXPECT_EQ(written, 2 * kRmb);  // The peer's RMB, and the send buffer.
  });
  EXPECT_EQ(count(0, "smc.resets") + count(1, "smc.resets"), 2U);
}

TEST_F(Smc, DataThatCrossesACloseDrawsAReset) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    server.close();
    EXPECT_EQ(client.write(pattern(1)).status, Status::kOk);
    EXPECT_EQ(next_status(client), Status::kReset);
  });
}

TEST_F(Smc, AbortEndsTheReadsAtBothEnds) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    cpu.spawn([&] { client.abort(); });
    EXPECT_EQ(next_status(client), Status::kClosed);
    EXPECT_EQ(next_status(server), Status::kReset);
  });
}

TEST_F(Smc, UrgentDataIsHeardOfThroughAFullRmbAndEndsARead) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    client.write(pattern(kRmb));
    cpu.spend(1ms);
    EXPECT_FALSE(server.has_urgent_data());
    client.write_urgent(pattern(3));
    cpu.spawn([&] { client.write(pattern(5)); });
    cpu.spend(1ms);
    EXPECT_TRUE(server.has_urgent_data());

    EXPECT_EQ(read(server, kRmb), pattern(kRmb));
    cpu.spend(1ms);
    EXPECT_TRUE(server.has_urgent_data());
    Bytes<100> room{};
    EXPECT_EQ(server.read(room).bytes, 3U);
    EXPECT_FALSE(server.has_urgent_data());
    EXPECT_EQ(read(server, 5), pattern(5));
  });
}

TEST_F(Smc, SmallReadsSendNoUpdateUntilTheWindowIsUnderHalf) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    for (const u64 updates : {0, 0, 0, 0, 1, 1, 1, 1, 2}) {
      client.write(pattern(kRmb / 8));
      read(server, kRmb / 8);
      cpu.spend(100us);
      EXPECT_EQ(count(1, "smc.cdc_sent"), updates);
    }
  });
}

TEST_F(Smc, SpareRmbServesTheNextConnectionOfItsSizeAndThenExpires) {
  on_nodes([&] {
    for (const u32 buffer : {kRmb, kRmb, 2 * kRmb}) {
      connect(buffer);
      cpu.spend(1ms);
    }
    EXPECT_EQ(count(0, "smc.rmbs_made"), 2U);
    EXPECT_EQ(count(1, "smc.rmbs_reused"), 2U);
    cpu.spend(990ms);
    EXPECT_EQ(count(0, "smc.rmbs_deleted"), 0U);
    cpu.spend(10ms);
    EXPECT_EQ(count(0, "smc.rmbs_deleted"), 2U);
    EXPECT_EQ(count(1, "smc.peer_rmbs_deleted"), 2U);
    EXPECT_EQ(count(0, "smc.link_groups"), 1U);
  });
}

TEST_F(Smc, S5RmbIsNotReusedWhileItsDeletionIsOutstanding) {
  on_nodes([&] {
    ignore_at(1, "llc_delete_rkey");
    connect();
    cpu.spend(1500ms);
    cpu.spawn([&] {
      cpu.spend(1s);
      EXPECT_EQ(nodes[1]->groups.at(0)->tables().rmbs().size(), 2U);
    });
    auto [client, server] = connect();
    EXPECT_EQ(client.fallback_reason(), "");
    EXPECT_EQ(count(1, "smc.rmbs_reused"), 0U);
    server.write(pattern(10));
    EXPECT_EQ(read(client, 10), pattern(10));
  });
}

TEST_F(Smc, ClientWithAFullTableDeletesASpareToMakeRoom) {
  on_nodes([&] {
    leave_spares(255);
    auto [client, server] = connect(2 * kRmb);
    EXPECT_EQ(client.fallback_reason(), "");
    EXPECT_EQ(count(0, "smc.link_groups"), 1U);
    EXPECT_EQ(count(1, "smc.peer_rmbs_learnt"), 256U);
    EXPECT_EQ(count(1, "smc.peer_rmbs_deleted"), 1U);
    EXPECT_EQ(count(0, "smc.rkey_retries"), 0U);
  });
}

TEST_F(Smc, ClientThatCannotMakeRoomTakesASpareOfAnotherSize) {
  on_nodes([&] {
    leave_spares(255);
    ignore_at(1, "llc_delete_rkey");
    auto [client, server] = connect(2 * kRmb);
    ignore_at(1, "");
    EXPECT_EQ(client.fallback_reason(), "");
    EXPECT_EQ(count(0, "smc.rmbs_made"), 255U);
    server.write(pattern(10));
    EXPECT_EQ(read(client, 10), pattern(10));
  });
}

TEST_F(Smc, TermsThatNameA256thRmbAreDeclinedAsLinuxDoes) {
  on_nodes([&] {
    leave_spares(255);
    sockets::Socket tcp = connect_by_hand();
    clc::Proposal body{.sender = {nodes[0]->id()}};
    body.subnets.emplace();
    tcp.write(clc::build_clc({{.type = clc::ClcType::kClcProposal}, body}));
    auto terms = std::get<clc::Terms>(answer_on(tcp).body);
    terms.rmb_key = 0xdead;
    tcp.write(clc::build_clc({{.type = clc::ClcType::kClcConfirm}, terms}));
    EXPECT_EQ(static_cast<u32>(std::get<clc::Decline>(answer_on(tcp).body).diagnosis),
              0x0999'0001U);
    EXPECT_EQ(listener->accept()->fallback_reason(), "key_table_full");
    EXPECT_EQ(connect().first.fallback_reason(), "");
    EXPECT_EQ(count(1, "smc.link_groups"), 2U);
  });
}

TEST_F(Smc, ClientWhoseConfirmIsLostWithTcpIsResetByDeleteRkey) {
  on_nodes([&] {
    connect();
    cables[0].tamper = [&](wire::Frame& frame) {
      const auto link = wire::parse_link_layer(frame.bytes());
      const auto network = wire::parse_network_layer(*link);
      if (!network || !wire::is_tcp(*network)) return 1;
      const auto message = clc::parse_clc(wire::parse_tcp(network->payload)->payload);
      if (!message || message->header.type != clc::ClcType::kClcConfirm) return 1;
      cables[1].tamper = [](wire::Frame& back) {
        return wire::is_tcp(*wire::parse_network_layer(*wire::parse_link_layer(back.bytes()))) ? 0
                                                                                               : 1;
      };
      return 0;
    };
    smc::Socket client(*nodes[0]);
    EXPECT_EQ(client.connect({address_of(1).gid, kPort}), Status::kOk);
    EXPECT_EQ(next_status(client), Status::kReset);
  });
}

TEST_F(Smc, OptionalLlcTypeIsDiscarded) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    retype_next_message(0x81);
    client.write(pattern(10));
    cpu.spend(1ms);
    client.shutdown();
    EXPECT_EQ(read(server, 100), pattern(10));
    EXPECT_EQ(count(1, "smc.stray_messages"), 1U);
    EXPECT_EQ(count(1, "smc.protocol_errors"), 0U);
  });
}

TEST_F(Smc, UnknownLlcTypeEndsTheOnlyLink) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    retype_next_message(0x0a);
    client.write(pattern(10));
    EXPECT_EQ(next_status(server), Status::kLinksLost);
    EXPECT_EQ(next_status(client), Status::kLinksLost);
    EXPECT_EQ(count(1, "smc.protocol_errors"), 1U);
  });
}

TEST_F(Smc, S2OnlyTheApplicationsBytesFollowALostConfirmLink) {
  on_nodes([&] {
    for (const int deaf : {0, 1}) {
      ignore_at(deaf, "llc_confirm_link");
      auto ends = connect();
      for (smc::Socket* end : {&ends.first, &ends.second}) end->write(pattern(10));
      cpu.spend(12s);  // Longer than either would wait.
      for (smc::Socket* end : {&ends.first, &ends.second}) end->shutdown();
      for (smc::Socket* end : {&ends.first, &ends.second}) {
        EXPECT_EQ(end->fallback_reason(), "confirm_link_timeout");
        EXPECT_EQ(read(*end, 100), pattern(10));
      }
      ignore_at(deaf, "");
    }
  });
}

TEST_F(Smc, Version2ProposalThatAlsoOffersVersion1IsAcceptedInThat) {
  on_nodes([&] {
    sockets::Socket tcp = connect_by_hand();
    for (const u8 byte : proposal(2, clc::Modes::kBoth)) {
      tcp.write({&byte, 1});
      cpu.spend(10us);
    }
    const clc::ClcHeader header = answer_on(tcp).header;
    EXPECT_EQ(header.type, clc::ClcType::kClcAccept);
    EXPECT_EQ(std::tuple(header.version, header.length, header.flag), std::tuple(1, 68, true));
  });
}

TEST_F(Smc, ProposalWithoutVersion1OfSmcRIsDeclinedAndTcpGoesOn) {
  on_nodes([&] {
    for (const auto& [modes, reason] : {std::pair(clc::Modes::kNone, "version_mismatch"),
                                        std::pair(clc::Modes::kD, "mode_unsupported")}) {
      sockets::Socket tcp = connect_by_hand();
      tcp.write(proposal(2, modes));
      const clc::ClcHeader header = answer_on(tcp).header;
      EXPECT_EQ(header.type, clc::ClcType::kClcDecline);
      EXPECT_EQ(std::tuple(header.version, header.length), std::tuple(1, 28));
      tcp.write(pattern(10));
      smc::Socket server = listener->accept().value();
      EXPECT_EQ(server.fallback_reason(), reason);
      EXPECT_EQ(read(server, 10), pattern(10));
    }
  });
}

TEST_F(Smc, ClientThatBreaksTheHandshakeIsResetAndHoldsNobodyUp) {
  on_nodes([&] {
    std::vector<u8> twice = proposal(1, clc::Modes::kR);
    std::ranges::copy(proposal(1, clc::Modes::kR), std::back_inserter(twice));
    for (const std::vector<u8>& bytes : {pattern(100), twice, pattern(0)}) {
      sockets::Socket tcp = connect_by_hand();
      tcp.write(bytes);
      EXPECT_EQ(connect().second.fallback_reason(), "");
      Bytes<100> room{};
      EXPECT_EQ(tcp.read_all(room).status, sockets::Status::kReset);
    }
    EXPECT_EQ(count(1, "smc.failed_handshakes"), 3U);
  });
}

TEST_F(Smc, WhatIsNoMessageIsCountedAndTheLinkGoesOn) {
  on_sockets([&](smc::Socket& client, smc::Socket& server) {
    const smc::GroupTables& tables = nodes[1]->groups.at(0)->tables();
    const auto& [id, link] = *tables.links().begin();
    const smc::RemoteKey rmb = tables.rmbs().begin()->second.keys.at(id);
    u32 psn = link.peer.first_psn + 2;  // It has answered CONFIRM LINK and ADD LINK.
    using enum wire::Operation;
    for (const auto& [operation, length] : {std::pair(kSendOnly, 0U), std::pair(kSendOnly, 44U),
                                            std::pair(kRdmaWriteOnlyWithImmediate, 1024U)}) {
      inject(1, forge(1,
                      {.bth = {.operation = operation,
                               .destination_qp = link.local.qp_number,
                               .psn = psn++},
                       .reth = {rmb.address, rmb.key, length}},
                      length));
      cpu.spend(100us);
    }
    EXPECT_EQ(count(1, "smc.dropped_malformed"), 3U);
    server.write(pattern(10));
    EXPECT_EQ(read(client, 10), pattern(10));
  });
}

TEST_F(Smc, ClosedListenerResetsWhatItHasNotHandedOutAndRefusesMore) {
  on_nodes([&] {
    smc::Socket early(*nodes[0]);
    smc::Socket late(*nodes[0]);
    EXPECT_EQ(early.connect({address_of(1).gid, kPort}), Status::kOk);
    listener->close();
    EXPECT_EQ(next_status(early), Status::kReset);
    EXPECT_EQ(late.connect({address_of(1).gid, kPort}), Status::kRefused);
    EXPECT_EQ(late.write(pattern(1)).status, Status::kClosed);
    EXPECT_FALSE(listener->accept());
  });
}

TEST_F(Smc, SocketMayBeClosedAtAnyInstantOfItsHandshake) {
  on_nodes([&] {
    for (Time delay = 0us; delay < 300us; delay += 5us) {
      smc::Socket client(*nodes[0], {.buffer = kRmb});
      cpu.spawn([&] {
        cpu.spend(delay);
        client.close();
      });
      client.connect({address_of(1).gid, kPort});
      cpu.spend(1ms);
      EXPECT_EQ(nodes[0]->handshakes + nodes[1]->handshakes, 0U);
    }
    smc::Socket last(*nodes[0]);
    EXPECT_EQ(last.connect({address_of(1).gid, kPort}), Status::kOk);
    EXPECT_EQ(last.fallback_reason(), "");
  });
}

}  // namespace
}  // namespace qedsim::sim
