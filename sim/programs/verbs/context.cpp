// The verbs commands that create a context and query the device and its port.
#include <fcntl.h>
#include <rdma/qedr-abi.h>

#include "sim/programs/program.h"
#include "sim/programs/verbs/async_events.h"
#include "sim/programs/verbs/verbs_file.h"

namespace qedsim::programs {
namespace {

/// Verbs report a link's rate as a width, in lanes, and a speed per lane.
struct LinkRate {
  int megabits;
  u8 width;
  u8 speed;
};

/// Returns the fastest rate that verbs can report and that does not exceed `megabits`.
LinkRate link_rate_of(int megabits) {
  constexpr u8 kOneLane = 1;
  constexpr u8 kFourLanes = 2;
  constexpr auto kRates = std::to_array<LinkRate>({{400'000, kFourLanes, 128},
                                                   {200'000, kFourLanes, 64},
                                                   {100'000, kFourLanes, 32},
                                                   {50'000, kOneLane, 64},
                                                   {40'000, kFourLanes, 4},
                                                   {25'000, kOneLane, 32},
                                                   {20'000, kFourLanes, 2},
                                                   {10'000, kOneLane, 4},
                                                   {0, kOneLane, 1}});
  return *std::ranges::find_if(kRates, [&](LinkRate rate) { return rate.megabits <= megabits; });
}

}  // namespace

void VerbsFile::get_context(Verb& verb) {
  async_events_ = std::make_shared<EventFile>(process_.machine().files());
  user_.emplace(device_);
  const auto descriptor = static_cast<u32>(verb.call().install(async_events_, O_CLOEXEC));
  port_events_ = std::make_shared<EventFile::Source>(async_events_);
  device_.on_event([weak = std::weak_ptr(port_events_)](hsi::DeviceEvent event) {
    if (const auto source = weak.lock()) post_async_event(*source, event);
  });

  constexpr u8 kAllDpm = QEDR_DPM_TYPE_ROCE_ENHANCED | QEDR_DPM_TYPE_ROCE_LEGACY |
                         QEDR_DPM_TYPE_IWARP_LEGACY | QEDR_DPM_TYPE_ROCE_EDPM_MODE;
  verb.answer(
      ib_uverbs_get_context_resp{.async_fd = descriptor, .num_comp_vectors = 1},
      qedr_alloc_ucontext_resp{.db_size = hsi::kDpiBytes,
                               .max_send_wr = limits().max_wqe,
                               .max_recv_wr = limits().max_wqe,
                               .max_srq_wr = limits().max_srq_wqe,
                               // These size the provider's rings, so they count all elements.
                               .sges_per_send_wr = hsi::kMaxSendElements,
                               .sges_per_recv_wr = hsi::kMaxReceiveElements,
                               .sges_per_srq_wr = hsi::kMaxSges,
                               .max_cqes = verbs::CompletionQueue::kMaxEntries,
                               .dpm_flags = process_.program().options().dpm ? kAllDpm : u8{0}});
}

ib_uverbs_query_device_resp VerbsFile::device_attributes() const {
  constexpr u32 kAtomicsAreGlobal = 2;
  const ecore_rdma_device& device = limits();
  // Programs use one limit for both the requester and the responder. Linux also reports a power of
  // two.
  const u32 reads = std::bit_floor(
      u32{std::min(device.max_qp_req_rd_atomic_resc, device.max_qp_resp_rd_atomic_resc)});
  u32 flags = IB_UVERBS_DEVICE_CURR_QP_STATE_MOD | IB_UVERBS_DEVICE_RC_RNR_NAK_GEN |
              IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS;
  if (!is_iwarp()) flags |= IB_UVERBS_DEVICE_XRC;
  return {.fw_ver = device.fw_ver,
          .node_guid = device.node_guid,
          .sys_image_guid = device.sys_image_guid,
          .max_mr_size = device.max_mr_size,
          .page_size_cap = device.page_size_caps,
          .vendor_id = device.vendor_id,
          .vendor_part_id = device.vendor_part_id,
          .hw_ver = device.hw_ver,
          .max_qp = device.max_qp,
          .max_qp_wr = device.max_wqe,
          .device_cap_flags = flags,
          .max_sge = device.max_sge,
          .max_sge_rd = device.max_sge,
          .max_cq = device.max_cq,
          .max_cqe = verbs::CompletionQueue::kMaxEntries,
          .max_mr = device.max_mr,
          .max_pd = device.max_pd,
          .max_qp_rd_atom = reads,
          .max_res_rd_atom = static_cast<u32>(device.max_dev_resp_rd_atomic_resc),
          .max_qp_init_rd_atom = reads,
          .atomic_cap = is_iwarp() ? 0 : kAtomicsAreGlobal,
          .max_srq = device.max_srq,
          .max_srq_wr = device.max_srq_wqe,
          .max_srq_sge = device.max_srq_sge,
          .max_pkeys = is_iwarp() ? u16{0} : u16{device.max_pkey},
          .local_ca_ack_delay = device.dev_ack_delay,
          .phys_port_cnt = 1};
}

void VerbsFile::query_device(Verb& verb) { verb.answer(device_attributes()); }

void VerbsFile::query_device_ex(Verb& verb) {
  const auto request = verb.request<ib_uverbs_ex_query_device>();
  require_at_most("comp_mask", request.comp_mask, 0);
  require_at_most("reserved", request.reserved, 0);
  ib_uverbs_ex_query_device_resp answer{.base = device_attributes()};
  answer.response_length = verb.response_length<ib_uverbs_ex_query_device_resp>();
  answer.device_cap_flags_ex = answer.base.device_cap_flags;
  verb.answer(answer);
}

void VerbsFile::query_port(Verb& verb) {
  constexpr u8 kDown = 1;
  constexpr u8 kActive = 4;
  constexpr u8 kDisabled = 3;
  constexpr u8 kLinkUp = 5;
  constexpr u8 kEthernet = 2;
  constexpr u8 kEightVirtualLanes = 4;
  constexpr u32 kHasIpBasedGids = 1 << 26;
  require_the_port("port_num", verb.request<ib_uverbs_query_port>().port_num);
  const ecore_rdma_port* port = ecore_rdma_query_port(device_.hwfn());
  if (port == nullptr) throw SyscallError(EIO, "the device does not answer");
  const bool is_up = port->port_state == ECORE_RDMA_PORT_UP;
  const LinkRate rate = link_rate_of(port->link_speed);
  verb.answer(ib_uverbs_query_port_resp{.port_cap_flags = kHasIpBasedGids,
                                        .max_msg_sz = static_cast<u32>(port->max_msg_size),
                                        .gid_tbl_len = is_iwarp() ? 1 : kGidTableEntries,
                                        .pkey_tbl_len = is_iwarp() ? u16{0} : u16{1},
                                        .state = is_up ? kActive : kDown,
                                        .max_mtu = wire::cm_mtu_code(hsi::kMaxPathMtu),
                                        .active_mtu = wire::cm_mtu_code(device_.path_mtu()),
                                        .max_vl_num = kEightVirtualLanes,
                                        .active_width = rate.width,
                                        .active_speed = rate.speed,
                                        .phys_state = is_up ? kLinkUp : kDisabled,
                                        .link_layer = kEthernet});
}

}  // namespace qedsim::programs
