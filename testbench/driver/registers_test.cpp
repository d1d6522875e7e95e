// The PCI function and its registers, driven without ecore. The DMAE, IGU and mailbox commands
// follow those of Linux 6.12's qed, as `--log a.root_complex=trace` records them.
#include "firmware/ecore/registers.h"
#include "testbench/driver/rig.h"

namespace qedsim::sim {
namespace {

using ecore::read_internal;
using ecore::write_internal;

class Registers : public Rig {
 protected:
  /// Runs `body` on the first host once its own driver has unloaded.
  void on_bare_function(const std::function<void()>& body) {
    on_hosts([&] {
      hosts[0]->device().await_start();
      ASSERT_EQ(ecore_rdma_stop(hosts[0]->device().hwfn()), ECORE_SUCCESS);
      page = hosts[0]->memory().allocate_contiguous(4096, "test");
      pci().on_interrupt(0, [&] { ++interrupts; });
      body();
      pci().on_interrupt(0, nullptr);
      page.reset();
    });
  }

  RootComplex& pci() { return hosts[0]->root_complex(); }
  void write(u64 offset, u32 value, u32 size = 4) {
    pci().write(offset, ByteView(encode(hsi::Word{value})).first(size));
  }
  u32 config(u32 offset) { return pci().read(hsi::kConfigSpace + offset); }
  u32 internal(u32 address) { return read_internal(pci(), address); }
  u32 word(u32 offset) {
    return static_cast<u32>(decode_whole<hsi::Word>(page->bytes().subspan(offset)).value);
  }

  /// Finds a section of the shared memory as the driver does.
  u32 section(u32 number) {
    const u32 table = 0xe00000 | internal(0x8c20);
    return 0xe20000 + 4 * (internal(table + 4 + 4 * number) & 0xffff);
  }
  u32 ask_management(u32 header) {
    write_internal(pci(), section(0), header);
    return internal(section(0) + 8);
  }

  /// Runs a command on DMAE channel 0. Its completion word is at offset 0xff0 of the page.
  void dmae(u32 opcode, u64 source, u64 target, u32 words) {
    const u64 done = page->bus_address(0xff0);
    u32 address = 0xc800;
    for (const u64 value : {u64{opcode}, source, source >> 32, target, target >> 32, u64{words},
                            done, done >> 32, u64{0xd1ae}}) {
      write_internal(pci(), std::exchange(address, address + 4), static_cast<u32>(value));
    }
    std::ranges::fill(page->bytes().last(16), 0);
    write_internal(pci(), 0xc048, 1);
    cpu.spend(3us);
  }

  /// The attention block is at offset 0x100 of the page, and status block 0 at offset 0.
  void listen_for_attention() {
    write_internal(pci(), hsi::grc::kAttentionAddress, 0, page->bus_address(0x100));
    ecore::attach_status_block(pci(), 0, page->bus_address(0));
  }
  void set_carrier(bool up) {
    hosts[0]->nic().set_carrier(up, cpu.now() + 1us);
    cpu.spend(3us);
  }

  std::unique_ptr<platform::DmaMemory> page;
  u32 interrupts = 0;
};

TEST_F(Registers, BarsTellTheirSizes) {
  on_bare_function([&] {
    EXPECT_EQ(config(0), 0x16441077);
    EXPECT_EQ(config(8) >> 8, 0x020000);
    for (const auto [offset, mask] :
         {std::pair(0x10U, 0xfff00004U), {0x18U, 0xfe000004U}, {0x20U, 0xffff0004U}}) {
      write(hsi::kConfigSpace + offset, ~0U);
      EXPECT_EQ(config(offset), mask);
    }
  });
}

TEST_F(Registers, CapabilitiesArePowerExpressAndMsix) {
  on_bare_function([&] {
    std::vector<u32> ids;
    for (u32 at = config(0x34) & 0xff; at != 0; at = config(at) >> 8 & 0xff)
      ids.push_back(config(at) & 0xff);
    EXPECT_THAT(ids, testing::ElementsAre(0x01, 0x10, 0x11));
  });
}

TEST_F(Registers, WindowsNeedNotStartOnAPage) {
  on_bare_function([&] {
    write(8 * 4, 0x500104 / 4);
    write(8 * 5, 0x500000 / 4);
    write(0x5000 + 8, 0xfeed);
    EXPECT_EQ(pci().read(0x6000 + 0x10c), 0xfeed);
  });
}

TEST_F(Registers, AReadTakesTheRoundTrip) {
  on_bare_function([&] {
    const Time start = cpu.now();
    pci().read(0x1000);
    EXPECT_GT(cpu.now() - start, 2 * 200ns);
    EXPECT_LT(cpu.now() - start, 2 * 200ns + 20ns);
  });
}

TEST_F(Registers, DmaeCopiesInAllThreeDirections) {
  on_bare_function([&] {
    encode_into(page->bytes(), hsi::Word{0x2222'2222'1111'1111});
    dmae(0x8164, page->bus_address(0), 0x500000 / 4, 2);
    EXPECT_EQ(word(0xff0), 0xd1ae);
    EXPECT_EQ(internal(0x500004), 0x22222222);
    dmae(0x8163, 0x500004 / 4, page->bus_address(0x40), 1);
    EXPECT_EQ(std::pair(word(0x40), word(0x44)), std::pair(0x22222222U, 0U));
    dmae(0x8162, page->bus_address(0), page->bus_address(0x80), 2);
    EXPECT_EQ(std::pair(word(0x80), word(0x84)), std::pair(0x11111111U, 0x22222222U));
  });
}

TEST_F(Registers, DmaeDoesNotCompleteACopyFromNowhere) {
  on_bare_function([&] {
    dmae(0x8164, 0x1000, 0x500000 / 4, 2);
    EXPECT_EQ(word(0xff0), 0);
    EXPECT_EQ(count(0, "nic0.dmae.failures"), 1);
  });
}

TEST_F(Registers, ThereIsNoDmaWithoutBusMastering) {
  on_bare_function([&] {
    write(hsi::kConfigSpace + 4, 0x2, 2);
    dmae(0x8163, 0x9770 / 4, page->bus_address(0), 1);
    EXPECT_EQ(std::pair(word(0), word(0xff0)), std::pair(0U, 0U));
  });
}

TEST_F(Registers, IguCleanUpShowsInTheStatusBit) {
  on_bare_function([&] {
    for (const auto [data, status] : {std::pair(0x88000000U, 0x8U), {0x80000000U, 0U}}) {
      write_internal(pci(), 0x180840, data);
      write_internal(pci(), 0x180848, 0x84030000);
      EXPECT_EQ(internal(0x180980), status);
    }
  });
}

TEST_F(Registers, MailboxAnswersWithTheSameSequenceNumber) {
  on_bare_function([&] {
    EXPECT_EQ(ask_management(0x00310001), 0x00000001);
    EXPECT_EQ(ask_management(0x002b0002), 0x00160002);
    EXPECT_EQ(internal(section(0) + 12), 1) << "the protocol is RoCE";
    EXPECT_EQ(ask_management(0x10000017), 0x10100017);
  });
}

TEST_F(Registers, EachChangeOfTheLinkRaisesAnAttention) {
  on_bare_function([&] {
    listen_for_attention();
    const u32 link = section(4) + 4;
    EXPECT_EQ(internal(link), 0xf) << "up, at 100 Gb/s";
    set_carrier(false);
    EXPECT_EQ(std::tuple(interrupts, word(0x100), internal(link)), std::tuple(1U, 0x100U, 0U));

    // The link returns before the driver has acknowledged the message that it has read.
    const u32 messages = internal(section(1) + 4);
    EXPECT_EQ(messages, 0x01000000);
    set_carrier(true);
    write_internal(pci(), section(1) + 32, messages);
    write(0xff88, 0x100);
    cpu.spend(1us);
    EXPECT_EQ(std::pair(word(0x100), word(0x104)), std::pair(0U, 0x100U));
    write(0xff90, ~0x100U);
    cpu.spend(1us);
    EXPECT_EQ(std::pair(word(0x100), word(0x104)), std::pair(0x100U, 0U));
    EXPECT_EQ(interrupts, 1) << "the vector is disabled until it is acknowledged";
    write(0xf000, 0x01000000);
    cpu.spend(1us);
    EXPECT_EQ(interrupts, 2);
  });
}

TEST_F(Registers, AMaskedVectorIsSentWhenItIsUnmasked) {
  on_bare_function([&] {
    listen_for_attention();
    write(hsi::kMsixBar + 12, 1);
    set_carrier(false);
    EXPECT_EQ(std::pair(interrupts, pci().read(hsi::kMsixBar + 0x1000)), std::pair(0U, 1U));
    write(hsi::kMsixBar + 12, 0);
    cpu.spend(1us);
    EXPECT_EQ(std::pair(interrupts, pci().read(hsi::kMsixBar + 0x1000)), std::pair(1U, 0U));
  });
}

TEST_F(Registers, RandomWritesLeaveAFunctionThatStartsAgain) {
  on_bare_function([&] {
    Random random(1, "registers");
    const std::array<u32, 9> areas{0xc000,   0xc800,   0x100400, 0x180800, 0x1c8000,
                                   0x1d0000, 0x240040, 0x260000, 0xe20200};
    for (int i = 0; i < random_cases(3000); ++i) {
      const auto value = static_cast<u32>(random.next() >> random.below(64));
      const auto nearby = static_cast<u32>(4 * random.below(24));
      write_internal(pci(), areas[random.below(areas.size())] + nearby, value);
      write(random.below(0x15000), value, 1U << random.below(3));
      write(hsi::kDoorbellBar + nearby, value);
      if (i % 8 == 0) internal(0);
    }
    cpu.spend(100ms);
    ecore_hwfn* hwfn = hosts[0]->device().hwfn();
    ecore_rdma_start_in_params in{.desired_cnq = 1, .max_mtu = 1500};
    in.cnq_pbl_list[0] = {1, page->bus_address(0)};
    EXPECT_EQ(ecore_rdma_start(hwfn, &in), ECORE_SUCCESS);
  });
}

// The peer goes on writing, so any QP or key that had survived would be used.
TEST_F(Registers, AFunctionLevelResetEndsAllDmaAndFreesAllNumbers) {
  connect_options.ack_timeout_ms = 1;
  on_connection([&](End& a, End& b) {
    for (u64 id = 0; id < 16; ++id)
      b.post(id, verbs::Opcode::kWrite, b.region.slice(0, 64_KiB), a.region.slice(id * 64_KiB, 0));
    cpu.spend(20us);
    write(hsi::kConfigSpace + 0x58, 0x8000, 2);
    EXPECT_EQ(config(4) & 0xffff, 0);
    ecore::enable_function(pci());
    internal(0);
    const u64 written = count(0, "nic0.dma.bytes_written");
    EXPECT_GT(written, 64_KiB);
    EXPECT_THAT(b.await(16), testing::HasSubstr("retry_exceeded"));
    EXPECT_EQ(count(0, "nic0.dma.bytes_written"), written);

    ecore_hwfn next{hosts[0]->device().hwfn()->host};
    const verbs::PagedRing ring(hosts[0]->memory(), 1, "CQ");
    ecore_rdma_start_in_params in{.desired_cnq = 1, .max_mtu = 1500};
    in.cnq_pbl_list[0] = {1, ring.pbl_address()};
    ASSERT_EQ(ecore_rdma_start(&next, &in), ECORE_SUCCESS);
    ecore_rdma_create_cq_in_params cq{
        .cq_size = 8, .pbl_ptr = ring.pbl_address(), .pbl_num_pages = 1};
    u16 icid = 1;
    EXPECT_EQ(ecore_rdma_create_cq(&next, &cq, &icid), ECORE_SUCCESS);
    ecore_rdma_register_tid_in_params region{.local_read = true, .dma_mr = true};
    ecore_rdma_alloc_tid(&next, &region.itid);
    EXPECT_EQ(std::pair(icid, region.itid), (std::pair<u16, u32>(0, 1)));
    EXPECT_EQ(ecore_rdma_register_tid(&next, &region), ECORE_SUCCESS);
    ecore_rdma_resc_free(&next);
  });
}

}  // namespace
}  // namespace qedsim::sim
