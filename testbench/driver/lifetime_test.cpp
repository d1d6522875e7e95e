// What a driver of one's own can count on when objects end, and when ramrods fail or come late.
#include "firmware/ecore/ecore_ll2_api.h"
#include "firmware/ecore/registers.h"
#include "hal/hsi/doorbell.h"
#include "testbench/driver/rig.h"

namespace qedsim::sim {
namespace {

using hsi::RamrodId;

/// Refuses or delays the next ramrod of one kind.
class UnreliableFirmware final : public platform::StormFirmware {
 public:
  explicit UnreliableFirmware(FirmwareSocket& socket) : firmware_(socket.divert(*this)) {}

  platform::StormStep start(const platform::StormJob& job) override {
    const auto* ramrod = std::get_if<hsi::Ramrod>(&job);
    if (ramrod != nullptr && ramrod->id() == refuses) {
      refuses.reset();
      const hsi::Event refusal{.echo = ramrod->echo, .result = hsi::FirmwareResult::kInjectedFault};
      return {1, platform::Finish{refusal}};
    }
    platform::StormStep step = firmware_.start(job);
    if (ramrod != nullptr && ramrod->id() == delays) {
      delays.reset();
      step.cycles += CoreClock().cycle_at(6s);
    }
    return step;
  }
  platform::StormStep resume(platform::StormOutcome outcome) override {
    return firmware_.resume(std::move(outcome));
  }
  platform::ManagementFirmware& management() override { return firmware_.management(); }

  std::optional<RamrodId> refuses;
  std::optional<RamrodId> delays;

 private:
  platform::StormFirmware& firmware_;
};

class Lifetime : public Rig {
 protected:
  /// Starts the first host's function anew, with a CNQ of `cnq_pages`. No DMA may go astray.
  void on_own_function(u8 cnq_pages, const std::function<void()>& body) {
    on_hosts([&] {
      hosts[0]->device().await_start();
      hwfn = hosts[0]->device().hwfn();
      ASSERT_EQ(ecore_rdma_stop(hwfn), ECORE_SUCCESS);
      firmware.emplace(hosts[0]->adapters()[0].firmware);
      HostMemory& memory = hosts[0]->memory();
      cnq.emplace(memory, cnq_pages * u64{hsi::kRingPageBytes}, "CNQ");
      cq_ring.emplace(memory, 1, "CQ");
      status_block = memory.allocate_contiguous(kSizeOf<hsi::StatusBlock>, "status block");
      start_in.cnq_pbl_list[0] = {cnq_pages, cnq->pbl_address()};
      ASSERT_EQ(ecore_rdma_start(hwfn, &start_in), ECORE_SUCCESS);
      ecore::attach_status_block(hwfn->host.function, 1, status_block->bus_address(0));
      cq_in = {
          .cq_handle_lo = 7, .cq_size = 8, .pbl_ptr = cq_ring->pbl_address(), .pbl_num_pages = 1};
      body();
      cpu.spend(2s);
      EXPECT_EQ(count(0, "root_complex.dma_faults"), 0);
      cnq.reset();
      cq_ring.reset();
      status_block.reset();
    });
  }

  ecore::Status create_cq() { return ecore_rdma_create_cq(hwfn, &cq_in, &cq); }
  ecore::Status destroy_cq() {
    ecore_rdma_destroy_cq_in_params in{cq};
    ecore_rdma_destroy_cq_out_params out{};
    return ecore_rdma_destroy_cq(hwfn, &in, &out);
  }
  void ring(u32 doorbell, ByteView bytes) const {
    hwfn->host.function.write(hsi::kDoorbellBar + hsi::dpi_offset(0) + doorbell, bytes);
  }
  /// The CQ gets one CQE, which stays unconsumed, so that each arm fires it.
  void leave_a_cqe() {
    ecore_rdma_create_qp_in_params in{.sq_num_pages = 1, .rq_num_pages = 1};
    ecore_rdma_create_qp_out_params out{};
    ecore_rdma_qp* qp = ecore_rdma_create_qp(hwfn, &in, &out);
    for (const auto state : {ECORE_ROCE_QP_STATE_RTR, ECORE_ROCE_QP_STATE_ERR}) {
      ecore_rdma_modify_qp_in_params change{.modify_flags = 0x11, .new_state = state, .mtu = 256};
      ASSERT_EQ(ecore_rdma_modify_qp(hwfn, qp, &change), ECORE_SUCCESS);
    }
    ring(hsi::kRoceRqDoorbell, encode(hsi::ProducerDoorbell{0, 1}));
    cpu.spend(10us);
    ASSERT_EQ(ecore_rdma_destroy_qp(hwfn, qp), ECORE_SUCCESS);
  }
  void fire_cq(u32 times) {
    for (; times > 0; --times) {
      ring(hsi::kCqDoorbell, encode(hsi::CqDoorbell{.icid = cq, .arm_any = true}));
      if (times % 256 == 0) cpu.spend(4us);
    }
    cpu.spend(10us);
  }
  u64 cnq_slot(u64 slot) { return decode_whole<hsi::Word>(cnq->at(8 * slot)).value; }

  ecore_hwfn* hwfn = nullptr;
  std::optional<UnreliableFirmware> firmware;
  std::optional<verbs::PagedRing> cnq;
  std::optional<verbs::PagedRing> cq_ring;
  std::unique_ptr<platform::DmaMemory> status_block;
  ecore_rdma_start_in_params start_in{
      .desired_cnq = 1, .max_mtu = 1500, .roce = {.cq_mode = ECORE_RDMA_CQ_MODE_32_BITS}};
  ecore_rdma_create_cq_in_params cq_in{};
  u16 cq = 0;
};

TEST_F(Lifetime, ACreateThatTimesOutLeavesNoObject) {
  on_own_function(1, [&] {
    firmware->delays = RamrodId::kCreateCq;
    EXPECT_EQ(create_cq(), ECORE_TIMEOUT);
    EXPECT_EQ(create_cq(), ECORE_SUCCESS);
    EXPECT_EQ(cq, 0);
  });
}

TEST_F(Lifetime, ADestroyMayBeRepeatedUntilItSucceeds) {
  on_own_function(1, [&] {
    ASSERT_EQ(create_cq(), ECORE_SUCCESS);
    firmware->refuses = firmware->delays = RamrodId::kDestroyCq;
    EXPECT_EQ(destroy_cq(), ECORE_UNKNOWN_ERROR);
    EXPECT_EQ(destroy_cq(), ECORE_TIMEOUT);
    EXPECT_EQ(destroy_cq(), ECORE_SUCCESS);
    firmware->delays = RamrodId::kFunctionClose;
    EXPECT_EQ(ecore_rdma_stop(hwfn), ECORE_TIMEOUT);
    EXPECT_EQ(ecore_rdma_stop(hwfn), ECORE_SUCCESS);
  });
}

TEST_F(Lifetime, AStartThatTimesOutMayBeRepeated) {
  on_own_function(1, [&] {
    ASSERT_EQ(ecore_rdma_stop(hwfn), ECORE_SUCCESS);
    firmware->delays = RamrodId::kFunctionInit;
    EXPECT_EQ(ecore_rdma_start(hwfn, &start_in), ECORE_TIMEOUT);
    EXPECT_EQ(ecore_rdma_start(hwfn, &start_in), ECORE_SUCCESS);
    EXPECT_EQ(create_cq(), ECORE_SUCCESS);
  });
}

TEST_F(Lifetime, NoStatusBlockIsWrittenAfterTheStop) {
  on_own_function(1, [&] {
    cq_in.int_timeout = 500;
    ASSERT_EQ(create_cq(), ECORE_SUCCESS);
    leave_a_cqe();
    fire_cq(1);
    ASSERT_EQ(cnq_slot(0), 7);
    ASSERT_EQ(destroy_cq(), ECORE_SUCCESS);
    ASSERT_EQ(ecore_rdma_stop(hwfn), ECORE_SUCCESS);
    status_block.reset();
  });
}

// Empty WRITEs complete faster than this link takes CQEs, so some wait when the QP is destroyed.
TEST_F(Lifetime, NoCqeIsWrittenAfterItsQpHasGone) {
  params->nic.dma.transfers = 1;
  params->nic.pcie.gen = 1;
  params->nic.pcie.lanes = 1;
  on_hosts([&] {
    for (Time wait = 0us; wait < 60us; wait += 10us) {
      End a(*hosts[0], {.send_depth = 200}, 200);
      End b(*hosts[1], {}, 1);
      a.qp.connect(b.qp.endpoint());
      b.qp.connect(a.qp.endpoint());
      a.qp.begin_batch();
      for (u64 id = 0; id < 200; ++id) a.qp.post_send({.opcode = verbs::Opcode::kWrite});
      a.qp.end_batch();
      cpu.spend(wait);
      a.qp.reset();
      const ByteView ring = hosts[0]->memory().find("CQ").back()->bytes();
      const std::vector<u8> at_the_end(ring.begin(), ring.end());
      cpu.spend(100us);
      EXPECT_TRUE(std::ranges::equal(ring, at_the_end)) << "after " << wait / 1us << " us";
    }
  });
}

TEST_F(Lifetime, AnLl2QueueThatWillNotStopKeepsItsRings) {
  on_own_function(1, [&] {
    const ecore_ll2_acquire_data settings{ECORE_LL2_TYPE_ETHERNET, 2048, 1, 1};
    u8 handle = 0;
    ASSERT_EQ(ecore_ll2_acquire_connection(hwfn, &settings, &handle), ECORE_SUCCESS);
    ASSERT_EQ(ecore_ll2_establish_connection(hwfn, handle), ECORE_SUCCESS);
    firmware->refuses = RamrodId::kStopLl2;
    ecore_ll2_release_connection(hwfn, handle);
    EXPECT_EQ(hosts[0]->memory().find("LL2 ring").size(), 5) << "three rings, two with a PBL";
    ecore_ll2_release_connection(hwfn, handle);
    EXPECT_EQ(hosts[0]->memory().find("LL2 ring").size(), 0);
  });
}

TEST_F(Lifetime, TheLargestCnqHolds65535EntriesInItsRingOf65536) {
  on_own_function(128, [&] {
    ASSERT_EQ(create_cq(), ECORE_SUCCESS);
    leave_a_cqe();
    fire_cq(ECORE_RDMA_MAX_CNQ_SIZE + 2);
    EXPECT_EQ(std::pair(cnq_slot(65534), cnq_slot(65535)), (std::pair<u64, u64>(7, 0)));
    cnq->write(0, std::array<u8, 16>{});
    ecore_rdma_cnq_prod_update(hwfn, 0, 2);
    cpu.spend(10us);
    EXPECT_EQ((std::array{cnq_slot(65535), cnq_slot(0), cnq_slot(1)}),
              (std::array<u64, 3>{7, 7, 0}));
  });
}

TEST_F(Lifetime, FieldsThatCouldHaveNoEffectAreRefused) {
  on_own_function(1, [&] {
    cq_in.pbl_page_size_log = 16;
    EXPECT_EQ(create_cq(), ECORE_NOTIMPL);
    cq_in.pbl_page_size_log = 12;
    ASSERT_EQ(create_cq(), ECORE_SUCCESS);
    ecore_rdma_resize_cq_in_params resize{cq, 8, false, cq_in.pbl_ptr, 1, 13};
    ecore_rdma_resize_cq_out_params resized{};
    EXPECT_EQ(ecore_rdma_resize_cq(hwfn, &resize, &resized), ECORE_NOTIMPL);

    const auto register_tid = [&](ecore_rdma_register_tid_in_params in) {
      ecore_rdma_alloc_tid(hwfn, &in.itid);
      return ecore_rdma_register_tid(hwfn, &in);
    };
    EXPECT_EQ(register_tid({.tid_type = ECORE_RDMA_TID_MW_TYPE1, .remote_write = true}),
              ECORE_INVAL);
    EXPECT_EQ(register_tid({.length = 64, .dma_mr = true}), ECORE_INVAL);
    EXPECT_EQ(register_tid({.page_size_log = 12, .fbo = 8, .vaddr = 0x1010}), ECORE_INVAL);
    EXPECT_EQ(register_tid({.page_size_log = 12, .dif_error_addr = 8}), ECORE_INVAL);
    // What qedr passes for a user's region, for all of memory, and for fast registration.
    EXPECT_EQ(register_tid({.page_size_log = 12, .fbo = 0x10, .vaddr = 0x1010}), ECORE_SUCCESS);
    EXPECT_EQ(register_tid({.local_read = true, .dma_mr = true}), ECORE_SUCCESS);
    EXPECT_EQ(register_tid({.tid_type = ECORE_RDMA_TID_FMR,
                            .local_read = true,
                            .pbl_page_size_log = 12,
                            .phy_mr = true}),
              ECORE_SUCCESS);
  });
}

}  // namespace
}  // namespace qedsim::sim
