// A small network driver for the first host. Its queues report to spare indexes of the slow path's
// status block.
#pragma once

#include "firmware/ecore/frame_rings.h"
#include "firmware/ecore/hwfn.h"
#include "hal/hsi/doorbell.h"
#include "hal/hsi/ethernet.h"
#include "testbench/driver/rig.h"

namespace qedsim::sim {

class FrameQueueRig : public Rig {
 protected:
  using Data = std::vector<u8>;
  using enum hsi::RamrodId;
  using enum hsi::FirmwareResult;

  static constexpr u32 kReceiveCid = hsi::kFirstCoreCid + 16;
  static constexpr u32 kTransmitCid = hsi::kFirstCoreCid + 17;
  static constexpr u8 kReceiveIndex = 10;
  static constexpr u8 kTransmitIndex = 11;
  static constexpr u16 kQueue = 3;
  static constexpr u16 kBufferBytes = 2048;
  static constexpr u32 kBuffers = 600;
  /// No ring has a number of pages that divides 2^16.
  static constexpr u32 kCqes = 5 * 128;
  static constexpr u32 kDescriptors = 3 * 256;

  struct Received {
    hsi::EthernetCqe cqe;
    Data frame;
  };

  /// Runs `body` with rings but no queues. The elements of the buffer ring have `buffer_element`
  /// bytes.
  void on_rings(u32 buffer_element, const std::function<void()>& body) {
    cables[0].tamper = [&](wire::Frame& frame) {
      on_wire.push_back(data_of(frame.bytes()));
      return 0;
    };
    on_hosts([&] {
      hosts[0]->device().await_start();
      hwfn = hosts[0]->device().hwfn();
      ASSERT_EQ(slow_path().call(kSetMtu, hsi::kMaxEthernetMtu).result, kOk);
      HostMemory& memory = hosts[0]->memory();
      buffers.emplace(memory, kBuffers, buffer_element, "test");
      cqes.emplace(memory, kCqes, hsi::kFrameCqeBytes, "test");
      descriptors.emplace(memory, kDescriptors, hsi::kFrameDescriptorBytes, "test");
      incoming = memory.allocate_contiguous(kBuffers * kBufferBytes, "test");
      outgoing = memory.allocate_contiguous(1_MiB, "test");
      body();
      free_memory();
    });
  }

  /// Runs `body` with an active vport that takes the host's address and broadcasts.
  void on_vport(u16 mtu, const std::function<void()>& body) {
    on_rings(kSizeOf<hsi::EthernetBuffer>, [&] {
      ASSERT_EQ(call(kStartVport, 0,
                     hsi::VportStart{.mtu = mtu,
                                     .drops_ttl0 = true,
                                     .strips_vlan = true,
                                     .mode = {.takes_broadcasts = true},
                                     .filters_vlans = true}),
                kOk);
      ASSERT_EQ(call(kStartRxQueue, kReceiveCid, receive_settings()), kOk);
      ASSERT_EQ(call(kStartTxQueue, kTransmitCid, transmit_settings()), kOk);
      update({.sets_receives = true, .receives = true, .sets_transmits = true, .transmits = true});
      filter({hsi::FilterType::kMac, 0, hsi::FilterAction::kAdd,
              hsi::number_of_mac(address_of(0).mac)});
      body();
    });
  }

  void free_memory() {
    buffers.reset();
    cqes.reset();
    descriptors.reset();
    incoming.reset();
    outgoing.reset();
  }

  hsi::EthernetReceiveStart receive_settings() {
    return {.queue = kQueue,
            .cqe_pages = cqes->pages(),
            .buffer_bytes = kBufferBytes,
            .status_index = kReceiveIndex,
            .cqe_pbl_address = cqes->pbl_address(),
            .buffer_page_address = buffers->first_page_address()};
  }
  hsi::EthernetTransmitStart transmit_settings() {
    return {.status_index = kTransmitIndex,
            .pages = descriptors->pages(),
            .pbl_address = descriptors->pbl_address()};
  }

  ecore::SlowPathQueue& slow_path() { return hwfn->started->slow_path; }
  template <HasLayout Settings>
  hsi::FirmwareResult call(hsi::RamrodId id, u32 cid, const Settings& settings) {
    const auto answer = slow_path().call(id, cid, encode(settings));
    EXPECT_NE(answer.status, ECORE_TIMEOUT);
    return answer.result;
  }
  void update(const hsi::VportUpdate& change) { EXPECT_EQ(call(kUpdateVport, 0, change), kOk); }
  void filter(const hsi::FilterCommand& command, hsi::FirmwareResult expected = kOk) {
    Data data(kSizeOf<hsi::FilterHeader> + kSizeOf<hsi::FilterCommand>);
    encode_into(encode_into(data, hsi::FilterHeader{true, 1}), command);
    EXPECT_EQ(slow_path().call(kUpdateFilters, 0, data).result, expected);
  }
  u16 index(u8 which) { return slow_path().status_block().index(which); }
  u64 counted(const std::string& name) { return count(0, "nic0.ll2." + name); }
  void settle() { cpu.spend(50us); }

  void post_buffers(u32 number) {
    for (; number > 0; --number) {
      const u64 offset = buffers_posted++ % kBuffers * kBufferBytes;
      encode_into(buffers->produce(), hsi::EthernetBuffer{incoming->bus_address(offset)});
    }
    const hsi::ReceiveProducers producers{buffers->producer(), static_cast<u16>(cqes_seen + kCqes)};
    hwfn->host.function.write(hsi::reg::kEthernetProducers.at(kQueue), encode(producers));
    cpu.spend(1us);
  }

  /// Puts the frames on the wire toward the host, and returns what its queue then holds.
  std::vector<Received> receive(const std::vector<Data>& frames) {
    for (const Data& frame : frames) inject(0, Buffer::copy_of(frame));
    settle();
    std::vector<Received> all;
    while (static_cast<u16>(cqes_seen) != index(kReceiveIndex)) {
      Received one{decode_whole<hsi::EthernetCqe>(cqes->slot(cqes_seen++))};
      for (u32 i = 0; i < one.cqe.buffers; ++i) {
        const ByteView part = incoming->bytes().subspan(
            buffers_seen++ % kBuffers * kBufferBytes,
            std::min<std::size_t>(kBufferBytes, one.cqe.length - one.frame.size()));
        one.frame.insert(one.frame.end(), part.begin(), part.end());
      }
      all.push_back(std::move(one));
    }
    return all;
  }

  /// Copies the bytes to where the device can read them.
  hsi::Fragment stage(ByteView bytes) {
    if (staged + bytes.size() > outgoing->bytes().size()) staged = 0;
    copy_bytes(bytes, outgoing->bytes().subspan(staged).begin());
    return {outgoing->bus_address(std::exchange(staged, staged + bytes.size())),
            static_cast<u16>(bytes.size())};
  }
  template <HasLayout Descriptor>
  void append(const Descriptor& descriptor) {
    encode_into(descriptors->slot(descriptors_posted++), descriptor);
  }
  void ring() {
    hwfn->host.function.write(
        hsi::kDoorbellBar + hsi::cid_doorbell(kTransmitCid),
        encode(hsi::CidDoorbell{.producer = static_cast<u16>(descriptors_posted)}));
  }
  /// Appends the frame in fragments of `piece` bytes, and in at least three for a large send.
  void queue_frame(ByteView frame, hsi::EthernetFirstDescriptor first = {}, u16 mss = 0,
                   std::size_t piece = 0xffff) {
    const auto next = [&] {
      const ByteView part = frame.first(std::min(piece, frame.size()));
      frame = frame.subspan(part.size());
      return stage(part);
    };
    first.descriptors = static_cast<u8>(
        std::max<std::size_t>(divide_up(frame.size(), piece), first.is_large_send ? 3 : 1));
    first.is_first = true;
    first.fragment = next();
    append(first);
    for (u32 i = 1; i < first.descriptors; ++i)
      append(hsi::EthernetThirdDescriptor{next(), i == 2 ? mss : u16{0}});
  }
  /// Rings, and returns what the device sends. It must report every descriptor.
  std::vector<Data> transmit() {
    ring();
    settle();
    EXPECT_EQ(index(kTransmitIndex), static_cast<u16>(descriptors_posted));
    return std::exchange(on_wire, {});
  }

  static Data data_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

  ecore_hwfn* hwfn = nullptr;
  std::optional<ecore::LinkedRing> buffers;
  std::optional<ecore::ListedRing> cqes;
  std::optional<ecore::ListedRing> descriptors;
  std::unique_ptr<platform::DmaMemory> incoming;
  std::unique_ptr<platform::DmaMemory> outgoing;
  u64 buffers_posted = 0;
  u64 buffers_seen = 0;
  u64 cqes_seen = 0;
  u64 descriptors_posted = 0;
  u64 staged = 0;
  std::vector<Data> on_wire;
  Random random{1, "frames"};
};

}  // namespace qedsim::sim
