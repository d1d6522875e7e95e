// What becomes of a resend when the answer to the first copy arrives after all.
#include "testbench/roce/lab.h"

namespace qedsim::sim {
namespace {

using LateAck = Lab;

TEST_F(LateAck, DoesNotGiveTheBufferBackWhileTheResendStillReadsIt) {
  constexpr u32 kMtu = 256;
  constexpr u32 kBytes = 16_KiB;
  // Each packet's payload then takes a PCIe round trip of its own, and the CQE could overtake them.
  params->nic.dma.transfers = 1;
  run([&] {
    Party a(*hosts[0]);
    Party b(*hosts[1]);
    connect(a, b, {.mtu = kMtu, .ack_timeout_ms = 1});
    wire::Frame last_ack;
    cables[1].tamper = [&](wire::Frame& frame) {
      last_ack = frame;
      return 0;
    };
    const std::vector<u8> posted = a.bytes(0, kBytes);
    a.post(1, Opcode::kWrite, a.at(0, kBytes), b.at(0));
    while (count(0, "nic0.requester.retransmits") == 0) cpu.spend(100ns);
    inject(0, last_ack);
    EXPECT_EQ(a.await(1), "1:ok");
    std::ranges::fill(a.region.bytes(), 0);

    cpu.spend(100us);
    const std::vector<Packet> packets = packets_of(0);
    EXPECT_GT(packets.size(), kBytes / kMtu + 8);
    for (const Packet& packet : packets) {
      const ByteView expected = ByteView(posted).subspan(u64{packet.headers.bth.psn} * kMtu, kMtu);
      EXPECT_TRUE(std::ranges::equal(packet.payload, expected)) << packet.brief();
    }
  });
}

}  // namespace
}  // namespace qedsim::sim
