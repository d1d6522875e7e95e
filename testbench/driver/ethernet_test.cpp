// The vport and its Ethernet queues, as a network driver uses them.
#include "hal/wire/net/tcp.h"
#include "testbench/driver/frame_queue_rig.h"

namespace qedsim::sim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class Ethernet : public FrameQueueRig {
 protected:
  static constexpr std::size_t kIp = 14;

  Data noise(std::size_t length) {
    Data bytes(length);
    for (u8& byte : bytes) byte = static_cast<u8>(random.next());
    return bytes;
  }
  /// A frame of a type that the device does not parse.
  Data plain(std::size_t length, const wire::MacAddress& to = address_of(0).mac) {
    Data frame = noise(length);
    encode_into(frame, wire::EthernetHeader{to, address_of(1).mac, wire::EtherType{0x88b5}});
    return frame;
  }
  static Data tagged(Data frame, u16 control) {
    frame.insert(frame.begin() + 12,
                 {0x81, 0, static_cast<u8>(control >> 8), static_cast<u8>(control)});
    return frame;
  }
  /// A sound segment, as the sockets' own TCP builds it.
  static Data tcp(bool is_v6, ByteView payload, const wire::TcpHeader& header = {.ack = true}) {
    const wire::TcpPath path{
        .source_mac = address_of(1).mac,
        .destination_mac = address_of(0).mac,
        .source = is_v6 ? wire::link_local_gid(address_of(1).mac) : address_of(1).gid,
        .destination = is_v6 ? wire::link_local_gid(address_of(0).mac) : address_of(0).gid,
        .source_port = 1000,
        .destination_port = 2000};
    return data_of(wire::build_tcp(path, {header, {.timestamps = {{1, 2}}}, payload}).bytes());
  }
  /// 10.0.0.2:1 to 10.0.0.1:2, with 18 bytes that are zeros after the first `word`.
  static Data udp(u16 word, u16 checksum) {
    Data frame(60);
    ByteSpan rest = encode_into(
        frame, wire::EthernetHeader{address_of(0).mac, address_of(1).mac, wire::EtherType::kIpv4});
    // The header's other words add up to 0x4500 + 0x2e + 0x4011 + 0x0a02 + 0x0a01 = 0x9942.
    rest = encode_into(rest, wire::Ipv4Header{.total_length = 46,
                                              .time_to_live = 64,
                                              .protocol = wire::kProtocolUdp,
                                              .checksum = 0x66bd,
                                              .source = {10, 0, 0, 2},
                                              .destination = {10, 0, 0, 1}});
    rest = encode_into(rest, wire::UdpHeader{1, 2, 26, checksum});
    rest[0] = static_cast<u8>(word >> 8);
    rest[1] = static_cast<u8>(word);
    return frame;
  }
  /// The addresses, the protocol, the length twice and the ports of `udp`.
  static constexpr u16 kUdpSum = 0x0a02 + 0x0a01 + 17 + 26 + 26 + 1 + 2;

  /// How many of the frames reach the queue.
  std::size_t taken(const std::vector<Data>& frames) {
    post_buffers(static_cast<u32>(frames.size()));
    return receive(frames).size();
  }
};

TEST_F(Ethernet, RingsWrapAndSoDoTheirCounts) {
  on_vport(1500, [&] {
    post_buffers(kBuffers);
    for (u32 round = 0; round < 9; ++round) {
      std::vector<Data> frames;
      for (u32 i = 0; i < 170; ++i) frames.push_back(plain(60 + random.below(100)));
      const std::vector<Received> received = receive(frames);
      ASSERT_THAT(received, SizeIs(frames.size()));
      for (std::size_t i = 0; i < frames.size(); ++i) ASSERT_EQ(received[i].frame, frames[i]);
      post_buffers(170);
    }
    // Only the first descriptor has data, which keeps 2^16 of them cheap.
    while (descriptors_posted < 0x10100) {
      std::vector<Data> frames;
      for (u32 i = 0; i < 42; ++i) {
        frames.push_back(plain(60));
        append(hsi::EthernetFirstDescriptor{stage(frames.back()), 0, 18, true});
        for (u32 empty = 1; empty < 18; ++empty) append(hsi::EthernetThirdDescriptor{});
      }
      ASSERT_EQ(transmit(), frames);
    }
  });
}

TEST_F(Ethernet, AJumboFrameFillsOneBufferAfterAnother) {
  on_vport(9000, [&] {
    post_buffers(5 + 1 + 2 + 4);
    const std::vector frames{plain(9014), plain(2048), plain(2049), plain(9023), plain(9014)};
    const std::vector<Received> received = receive(frames);
    ASSERT_THAT(received, SizeIs(3));
    for (const auto& [i, parts] : {std::pair(0U, 5), std::pair(1U, 1), std::pair(2U, 2)}) {
      EXPECT_EQ(received[i].frame, frames[i]);
      EXPECT_EQ(received[i].cqe.buffers, parts);
      EXPECT_EQ(received[i].cqe.length_in_first_buffer, 2048);
    }
    EXPECT_EQ(counted("dropped_too_long"), 1);
    EXPECT_EQ(counted("dropped_no_buffer"), 1);
    EXPECT_THAT(receive({plain(8192)}), SizeIs(1)) << "the drop must leave the four buffers";

    queue_frame(frames[0], {}, 0, 4000);
    queue_frame(frames[3]);
    EXPECT_THAT(transmit(), ElementsAre(frames[0]));
    update({.sets_mtu = true, .mtu = 1500});
    EXPECT_EQ(taken({plain(1522), plain(1523)}), 1);
  });
}

TEST_F(Ethernet, TransmitFillsInChecksums) {
  on_vport(1500, [&] {
    const hsi::EthernetFirstDescriptor both{.adds_ip_checksum = true,
                                            .adds_transport_checksum = true};
    const Data v4 = tcp(false, noise(101));
    const Data v6 = tcp(true, noise(100));
    Data blank = v4;
    blank[kIp + 10] ^= 0xff;
    blank[kIp + 20 + 16] ^= 0x55;
    queue_frame(blank, both, 0, 33);
    queue_frame(blank);
    Data blank_v6 = v6;
    blank_v6[kIp + 40 + 17] ^= 1;
    queue_frame(blank_v6, both);
    queue_frame(udp(0x1111, 7), both);
    queue_frame(udp(0xffff - kUdpSum, 7), both);
    EXPECT_THAT(transmit(), ElementsAre(v4, blank, v6, udp(0x1111, 0xffff - kUdpSum - 0x1111),
                                        udp(0xffff - kUdpSum, 0xffff)));
  });
}

TEST_F(Ethernet, NoCorruptedSegmentIsMarkedGood) {
  on_vport(1500, [&] {
    const auto is_good = [](const Received& one) {
      const hsi::ParseFlags& flags = one.cqe.flags;
      return flags.checksum_was_checked && !flags.checksum_is_wrong && !flags.ip_header_is_wrong;
    };
    post_buffers(kBuffers);
    for (const Data& sound :
         {tcp(false, noise(31)), tcp(true, noise(30)), udp(5, 0xffff - kUdpSum - 5)}) {
      const std::vector<Received> received = receive({sound});
      ASSERT_THAT(received, SizeIs(1));
      EXPECT_TRUE(is_good(received[0]));
      // No checksum covers IPv6's first word and its hop limit.
      const bool is_v6 = sound[kIp] >> 4 == 6;
      std::vector<Data> damaged;
      for (std::size_t at = kIp; at < sound.size(); ++at) {
        if (is_v6 && (at < kIp + 4 || at == kIp + 7)) continue;
        damaged.emplace_back(sound)[at] ^= static_cast<u8>(1 << random.below(8));
      }
      const std::vector<Received> marked = receive(damaged);
      EXPECT_GE(marked.size(), 26);
      EXPECT_EQ(std::ranges::count_if(marked, is_good), 0);
    }
    EXPECT_GT(counted("bad_checksums"), 100);
    EXPECT_FALSE(receive({udp(5, 0)}).at(0).cqe.flags.checksum_was_checked);
  });
}

TEST_F(Ethernet, ALargeSendBecomesSegmentsOfOneMss) {
  on_vport(1500, [&] {
    constexpr u16 kMss = 1428;
    constexpr u32 kStart = 0xffff'f000;
    const Data payload = noise(44 * kMss + 5);
    for (const bool is_v6 : {false, true}) {
      Data whole = tcp(is_v6, payload,
                       {.sequence = kStart, .cwr = true, .ack = true, .psh = true, .fin = true});
      whole[kIp + (is_v6 ? 4 : 2)] = whole[kIp + (is_v6 ? 5 : 3)] = 0;
      queue_frame(whole, {.vlan = 0x2005, .inserts_vlan = true, .is_large_send = true}, kMss, 999);
      const std::vector<Data> frames = transmit();
      ASSERT_THAT(frames, SizeIs(45));
      for (u32 i = 0; i < 45; ++i) {
        const bool is_last = i == 44;
        Data expected = tcp(is_v6, ByteView(payload).subspan(i * kMss, is_last ? 5 : kMss),
                            {.sequence = kStart + i * kMss,
                             .cwr = i == 0,
                             .ack = true,
                             .psh = is_last,
                             .fin = is_last});
        if (!is_v6) {
          auto ip = decode_whole<wire::Ipv4Header>(ByteView(expected).subspan(kIp));
          ip.identification = static_cast<u16>(ip.identification + i);
          ip.checksum = static_cast<u16>(ip.checksum - i);
          encode_into(ByteSpan(expected).subspan(kIp), ip);
        }
        ASSERT_EQ(frames[i], tagged(expected, 0x2005)) << "segment " << i;
      }
    }
    EXPECT_EQ(std::pair(counted("large_sends"), counted("sent")), (std::pair<u64, u64>(2, 90)));
  });
}

TEST_F(Ethernet, AVlanNeedsAFilterAndLosesItsTag) {
  on_vport(1500, [&] {
    const Data frame = plain(100);
    EXPECT_EQ(taken({tagged(frame, 0xa007)}), 0);
    filter({hsi::FilterType::kVlan, 0, hsi::FilterAction::kAdd, 0, 7});
    const Received stripped = receive({tagged(frame, 0xa007), tagged(frame, 8)}).at(0);
    EXPECT_EQ(std::pair(stripped.frame, stripped.cqe.vlan), std::pair(frame, u16{0xa007}));
    EXPECT_EQ(counted("dropped_filter"), 2);

    update({.sets_strips_vlan = true, .sets_takes_any_vlan = true, .takes_any_vlan = true});
    post_buffers(1);
    const Received kept = receive({tagged(frame, 8)}).at(0);
    EXPECT_EQ(std::pair(kept.frame, kept.cqe.vlan), std::pair(tagged(frame, 8), u16{0}));
  });
}

TEST_F(Ethernet, FiltersAndModesPickTheDestinations) {
  on_vport(1500, [&] {
    using enum hsi::FilterAction;
    const wire::MacAddress other{2, 9, 9, 9, 9, 9};
    const wire::MacAddress group{0x33, 0x33, 0, 0, 0, 1};
    const std::vector frames{plain(60), plain(60, other), plain(60, group),
                             plain(60, {0x33, 0x33, 0, 0, 0, 2}),
                             plain(60, {0xff, 0xff, 0xff, 0xff, 0xff, 0xff})};
    const auto picked = [&] {
      std::string marks;
      for (const Data& frame : frames) marks += taken({frame}) == 1 ? 'x' : '-';
      return marks;
    };
    EXPECT_EQ(picked(), "x---x");
    filter({hsi::FilterType::kMac, 0, kAdd, hsi::number_of_mac(other)});
    hsi::VportUpdate joined{.sets_bins = true};
    const u8 bin = hsi::multicast_bin_of(group);
    joined.bins[bin / 8] = static_cast<u8>(1 << bin % 8);
    update(joined);
    EXPECT_EQ(picked(), "xxx-x");
    filter({hsi::FilterType::kMac, 0, kRemove, hsi::number_of_mac(address_of(0).mac)});
    EXPECT_EQ(picked(), "-xx-x");
    filter({hsi::FilterType::kMac, 0, kRemoveAll});
    EXPECT_EQ(picked(), "--x-x");
    update({.sets_mode = true,
            .mode = {.takes_unmatched_unicasts = true, .takes_all_multicasts = true}});
    EXPECT_EQ(picked(), "xxxx-");
    Data expired = tcp(true, {});
    expired[kIp + 7] = 0;
    EXPECT_EQ(taken({expired}), 0);

    update({.sets_receives = true, .sets_transmits = true});
    EXPECT_EQ(picked(), "-----");
    queue_frame(frames[0]);
    EXPECT_THAT(transmit(), IsEmpty());
  });
}

TEST_F(Ethernet, AReceiveQueuesStopIsAnsweredAmongItsCqes) {
  on_vport(1500, [&] {
    EXPECT_EQ(taken({plain(60)}), 1);
    post_buffers(1);
    const auto stop = encode(hsi::EthernetReceiveStop{.queue = kQueue, .answers_by_cqe = true});
    bool has_event = false;
    slow_path().post(
        kStopRxQueue, kReceiveCid, data_of(stop), [&](ecore::Status) { has_event = true; },
        [&] { has_event = true; });
    settle();
    EXPECT_FALSE(has_event);
    const auto cqe = decode_whole<hsi::EthernetSlowPathCqe>(cqes->slot(cqes_seen++));
    EXPECT_EQ(std::tuple(index(kReceiveIndex), cqe.type, cqe.command),
              std::tuple(2, hsi::EthernetCqeType::kSlowPath, 5));
    EXPECT_THAT(receive({plain(60)}), IsEmpty());
    EXPECT_EQ(counted("dropped_no_queue"), 1);
  });
}

TEST_F(Ethernet, NoDmaFollowsTheAnswersToTheStops) {
  on_vport(9000, [&] {
    post_buffers(kBuffers);
    for (u32 i = 0; i < 100; ++i) inject(0, Buffer::copy_of(plain(4000)));
    for (u32 i = 0; i < 100; ++i) queue_frame(plain(9000), {}, 0, 2000);
    ring();
    EXPECT_EQ(call(kStopVport, 0, hsi::VportStop{}), kBusy);
    EXPECT_EQ(slow_path().call(kStopTxQueue, kTransmitCid).result, kOk);
    EXPECT_EQ(call(kStopRxQueue, kReceiveCid, hsi::EthernetReceiveStop{kQueue, false, true}), kOk);
    free_memory();
    cpu.spend(1ms);
    EXPECT_EQ(count(0, "root_complex.dma_faults"), 0);
    for (const char* name : {"sent", "received"})
      EXPECT_THAT(counted(name), testing::AllOf(testing::Gt(0), testing::Lt(100))) << name;
    EXPECT_EQ(call(kStopVport, 0, hsi::VportStop{}), kOk);
  });
}

TEST_F(Ethernet, UnsoundRamrodsAreRefused) {
  on_vport(1500, [&] {
    const auto refusal = [&](const std::function<void(hsi::EthernetReceiveStart&)>& change) {
      hsi::EthernetReceiveStart settings = receive_settings();
      change(settings);
      return call(kStartRxQueue, kReceiveCid + 2, settings);
    };
    EXPECT_EQ(refusal([](auto&) {}), kBusy);
    EXPECT_EQ(refusal([](auto& queue) { queue.queue = 256; }), kBadData);
    EXPECT_EQ(refusal([](auto& queue) { queue.cqe_pages = 0; }), kBadData);
    EXPECT_EQ(refusal([](auto& queue) { queue.buffer_bytes = 0; }), kBadData);
    EXPECT_EQ(refusal([](auto& queue) { queue.status_block = hsi::kStatusBlocks; }), kBadData);
    EXPECT_EQ(refusal([](auto& queue) { queue.status_index = 12; }), kBadData);
    EXPECT_EQ(refusal([](auto& queue) { queue.status_index = 0; }), kBadData) << "the event ring's";
    EXPECT_EQ(refusal([](auto& queue) { queue.vport = 1; }), kBadData);
    EXPECT_EQ(call(kStartTxQueue, kTransmitCid, transmit_settings()), kBadState);
    EXPECT_EQ(call(kStopLl2, kReceiveCid, hsi::Ll2ReceiveStop{}), kBadState);
    EXPECT_EQ(call(kStartVport, 0, hsi::VportStart{.mtu = 1500}), kBadState);
    EXPECT_EQ(call(kUpdateVport, 0, hsi::VportUpdate{.sets_mtu = true, .mtu = 9601}), kBadData);
    filter({hsi::FilterType{9}, 0, hsi::FilterAction::kAdd}, kBadData);
    EXPECT_EQ(taken({plain(1514)}), 1);
  });
}

TEST_F(Ethernet, UnsoundDescriptorsCostOnlyTheirOwnFrame) {
  on_vport(1500, [&] {
    const Data segment = tcp(false, noise(3000));
    const hsi::EthernetFirstDescriptor large{.is_large_send = true};
    append(hsi::EthernetFirstDescriptor{stage(plain(60)), 0, 1, false});
    append(hsi::EthernetFirstDescriptor{stage(plain(60)), 0, 0, true});
    append(hsi::EthernetFirstDescriptor{{0xdead'0000'0000, 60}, 0, 1, true});
    queue_frame(noise(13));
    queue_frame(plain(19 * 10), {}, 0, 10);
    queue_frame(plain(60), {.adds_transport_checksum = true});
    queue_frame(plain(60), {.is_tunnelled = true});
    queue_frame(plain(3000), large, 1000);
    queue_frame(segment, large, 0);
    queue_frame(segment, large, 1500);
    queue_frame(tcp(false, {}), large, 1000);
    const Data sound = plain(60);
    queue_frame(sound);
    EXPECT_THAT(transmit(), ElementsAre(sound));
    EXPECT_EQ(counted("dropped_descriptor"), 11);
  });
}

TEST_F(Ethernet, DamagedRingsAndProducersHarmOnlyTheirOwnQueues) {
  on_vport(9000, [&] {
    const auto damage = [&](ByteSpan bytes) {
      bytes[random.below(bytes.size())] = static_cast<u8>(random.next());
    };
    const auto poke = [&](u64 offset) {
      if (random.below(4) == 0) hwfn->host.function.write(offset, noise(4));
    };
    for (int round = 0; round < random_cases(60); ++round) {
      const u64 first = descriptors_posted;
      for (u32 i = 0; i < 4; ++i) {
        Data frame = tcp(i % 2 == 0, noise(random.below(3000)));
        damage(ByteSpan(frame).first(60));
        queue_frame(frame, {{}, 5, 0, true, true, true, i == 1, i >= 2}, 700, 500);
        inject(0, Buffer::copy_of(frame));
      }
      // The addresses are left alone, because a wild one could hit the slow path's rings.
      for (u32 i = 0; i < 3; ++i)
        damage(descriptors->slot(first + random.below(descriptors_posted - first)).subspan(8));
      post_buffers(static_cast<u32>(random.below(8)));
      ring();
      poke(hsi::reg::kEthernetProducers.at(kQueue));
      poke(hsi::kDoorbellBar + hsi::cid_doorbell(kTransmitCid));
      cpu.spend(Time{random.below(20'000'000)});
    }
    ASSERT_EQ(slow_path().call(kStopTxQueue, kTransmitCid).result, kOk);
    ASSERT_EQ(call(kStopRxQueue, kReceiveCid, hsi::EthernetReceiveStop{kQueue, false, true}), kOk);
    cpu.spend(10ms);
    on_wire.clear();
    descriptors_posted = 0;
    ASSERT_EQ(call(kStartTxQueue, kTransmitCid, transmit_settings()), kOk);
    const Data sound = plain(60);
    queue_frame(sound);
    EXPECT_THAT(transmit(), ElementsAre(sound));
  });
}

}  // namespace
}  // namespace qedsim::sim
