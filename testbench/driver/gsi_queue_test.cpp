// An LL2 connection as Linux's qedr sets it up for QP1, without the extensions that ecore uses.
#include "testbench/driver/frame_queue_rig.h"

namespace qedsim::sim {
namespace {

class GsiQueue : public FrameQueueRig {
 protected:
  void on_connection_for_qp1(const std::function<void()>& body) {
    on_rings(kSizeOf<hsi::Ll2Buffer>, [&] {
      ASSERT_EQ(call(kStartLl2, kTransmitCid,
                     hsi::Ll2ReceiveStart{.buffer_page_address = buffers->first_page_address(),
                                          .cqe_pbl_address = cqes->pbl_address(),
                                          .mtu = 1500,
                                          .status_index = kReceiveIndex,
                                          .cqe_pages = cqes->pages(),
                                          .is_main = true,
                                          .is_gsi = true}),
                kOk);
      ASSERT_EQ(call(kStartLl2Tx, kTransmitCid,
                     hsi::Ll2TransmitStart{descriptors->pbl_address(), 1500, 0, kTransmitIndex,
                                           hsi::Protocol::kRoce, descriptors->pages(), true}),
                kOk);
      body();
    });
  }

  /// Writes the producers by doorbell, as a driver does for a queue that has no register.
  void post_buffer(u16 length) {
    const u64 address = incoming->bus_address(buffers_posted++ * kBufferBytes);
    encode_into(buffers->produce(), hsi::Ll2Buffer{address, length});
    const u64 doorbell =
        buffers_posted << 48 | u64{buffers->producer()} << 32 | u16{kTransmitCid & 0xffff};
    hwfn->host.function.write(hsi::kDoorbellBar + hsi::dpi_offset(0) + hsi::kLl2ProducersDoorbell,
                              encode(hsi::Word{doorbell}));
    cpu.spend(2us);
  }

  static wire::Frame mad_for(u8 host, u32 queue_key = hsi::kGsiQueueKey) {
    wire::TransportHeaders headers{.deth = {queue_key, hsi::kGsiQp}};
    headers.bth.service = wire::Service::kUd;
    headers.bth.operation = wire::Operation::kSendOnly;
    headers.bth.destination_qp = hsi::kGsiQp;
    const wire::Frame frame = forge(host, headers, 256);
    std::ranges::fill(frame.bytes().last(260), 0x5a);
    wire::seal_icrc(frame.bytes());
    return frame;
  }
};

TEST_F(GsiQueue, ABufferGetsTheGrhAndThePayload) {
  on_connection_for_qp1([&] {
    post_buffer(40 + 255);
    post_buffer(40 + 256);
    for (const u32 key : {7U, hsi::kGsiQueueKey, hsi::kGsiQueueKey}) inject(0, mad_for(0, key));
    settle();
    ASSERT_EQ(index(kReceiveIndex), 2);
    EXPECT_TRUE(decode_whole<hsi::GsiCqe>(cqes->slot(0)).is_too_long);
    EXPECT_EQ(data_of(incoming->bytes().first(kBufferBytes)), Data(kBufferBytes));

    const auto cqe = decode_whole<hsi::GsiCqe>(cqes->slot(1));
    EXPECT_EQ(std::tuple(cqe.type, cqe.is_too_long, cqe.length, cqe.source_mac_high,
                         cqe.source_mac_low, cqe.source_qp),
              std::tuple(hsi::Ll2CqeType::kGsi, false, 296, 0x02000000, 2, 1));
    Data expected(297);
    copy_bytes(mad_for(0).bytes().subspan(14, 20), expected.begin() + 20);
    std::fill_n(expected.begin() + 40, 256, 0x5a);
    EXPECT_EQ(data_of(incoming->bytes().subspan(kBufferBytes, 297)), expected);
  });
}

TEST_F(GsiQueue, TheDeviceAddsTheIcrcAndTheIpChecksum) {
  on_connection_for_qp1([&] {
    const Data whole = data_of(mad_for(1).bytes());
    Data headers(whole.begin(), whole.end() - 260);
    headers[24] = headers[25] = 0;
    append(hsi::Ll2Descriptor{
        .fragment = stage(headers), .is_first = true, .adds_ip_checksum = true, .descriptors = 2});
    append(hsi::Ll2Descriptor{stage(Data(256, 0x5a))});
    append(hsi::Ll2Descriptor{.fragment = stage(whole),
                              .is_first = true,
                              .descriptors = 1,
                              .destination = hsi::Ll2Destination::kDrop});
    EXPECT_THAT(transmit(), testing::ElementsAre(whole));
  });
}

TEST_F(GsiQueue, AFlushLeavesACqeAndAStopLeavesTheIndexAtZero) {
  on_connection_for_qp1([&] {
    post_buffer(300);
    EXPECT_EQ(slow_path().call(kFlushLl2, kTransmitCid).result, kOk);
    settle();
    const auto cqe = decode_whole<hsi::Ll2SlowPathCqe>(cqes->slot(0));
    EXPECT_EQ(std::tuple(index(kReceiveIndex), cqe.type, cqe.command),
              std::tuple(1, hsi::Ll2CqeType::kSlowPath, 5));
    EXPECT_EQ(call(kStopLl2, kTransmitCid, hsi::Ll2ReceiveStop{}), kOk);
    EXPECT_EQ(index(kReceiveIndex), 0);
  });
}

}  // namespace
}  // namespace qedsim::sim
