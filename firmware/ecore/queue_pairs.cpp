// The API's calls for QPs. ecore keeps the attributes, and turns each state transition into ramrods
// for the QP's two halves, the responder and the requester.
#include "firmware/ecore/queue_pairs.h"

#include "firmware/ecore/extensions.h"
#include "firmware/ecore/gid.h"
#include "firmware/ecore/hwfn.h"
#include "hal/hsi/roce_ramrods.h"
#include "hal/wire/net/ecn.h"

namespace qedsim::ecore {
namespace {

constexpr u32 kKnownModifyFlags = low_bits(ECORE_ROCE_MODIFY_QP_VALID_FLUSH_DIS_SHIFT + 1);

bool has_valid_flags_and_enums(const Attributes& in) {
  const auto marks = [&](unsigned flag) { return (in.modify_flags >> flag & 1) != 0; };
  return (in.modify_flags & ~kKnownModifyFlags) == 0 &&
         (!marks(ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT) ||
          value_of(in.new_state) <= ECORE_ROCE_QP_STATE_SQE) &&
         (!marks(ECORE_ROCE_MODIFY_QP_VALID_ROCE_MODE_SHIFT) ||
          value_of(in.roce_mode) < MAX_ROCE_MODE);
}

/// Copies the attributes that `in.modify_flags` marks as valid.
void merge(Attributes& to, const Attributes& in) {
  const auto copy = [&](unsigned flag, auto... members) {
    if ((in.modify_flags >> flag & 1) != 0) ((to.*members = in.*members), ...);
  };
  using A = Attributes;
  copy(ECORE_ROCE_MODIFY_QP_VALID_PKEY_SHIFT, &A::pkey);
  copy(ECORE_RDMA_MODIFY_QP_VALID_RDMA_OPS_EN_SHIFT, &A::incoming_rdma_read_en,
       &A::incoming_rdma_write_en, &A::incoming_atomic_en);
  copy(ECORE_ROCE_MODIFY_QP_VALID_DEST_QP_SHIFT, &A::dest_qp);
  copy(ECORE_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR_SHIFT, &A::mtu, &A::traffic_class_tos,
       &A::hop_limit_ttl, &A::flow_label, &A::sgid, &A::dgid, &A::udp_src_port, &A::vlan_id);
  copy(ECORE_ROCE_MODIFY_QP_VALID_RQ_PSN_SHIFT, &A::rq_psn);
  copy(ECORE_ROCE_MODIFY_QP_VALID_SQ_PSN_SHIFT, &A::sq_psn);
  copy(ECORE_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_REQ_SHIFT, &A::max_rd_atomic_req);
  copy(ECORE_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_RESP_SHIFT, &A::max_rd_atomic_resp);
  copy(ECORE_ROCE_MODIFY_QP_VALID_ACK_TIMEOUT_SHIFT, &A::ack_timeout);
  copy(ECORE_ROCE_MODIFY_QP_VALID_RETRY_CNT_SHIFT, &A::retry_cnt);
  copy(ECORE_ROCE_MODIFY_QP_VALID_RNR_RETRY_CNT_SHIFT, &A::rnr_retry_cnt);
  copy(ECORE_ROCE_MODIFY_QP_VALID_MIN_RNR_NAK_TIMER_SHIFT, &A::min_rnr_nak_timer);
  copy(ECORE_ROCE_MODIFY_QP_VALID_E2E_FLOW_CONTROL_EN_SHIFT, &A::e2e_flow_control_en);
  copy(ECORE_ROCE_MODIFY_QP_VALID_ROCE_MODE_SHIFT, &A::roce_mode);
  copy(ECORE_ROCE_MODIFY_QP_VALID_FLUSH_DIS_SHIFT, &A::incoming_flush_dis);
  copy(ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT, &A::new_state, &A::sqd_async);
  if ((in.modify_flags >> ECORE_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR_SHIFT & 1) != 0) {
    std::ranges::copy(in.remote_mac_addr, std::begin(to.remote_mac_addr));
    std::ranges::copy(in.local_mac_addr, std::begin(to.local_mac_addr));
    to.use_local_mac = in.use_local_mac;
  }
}

bool is_in_range(const Resources& resources, const ecore_rdma_qp& qp, const Attributes& a) {
  return a.retry_cnt <= 7 && a.rnr_retry_cnt <= 7 && a.min_rnr_nak_timer <= 31 &&
         a.vlan_id <= 0xfff && a.dest_qp <= 0xffffff && a.flow_label <= 0xfffff &&
         a.max_rd_atomic_req <= hsi::kMaxOutboundReads &&
         a.max_rd_atomic_resp <= hsi::kMaxInboundReads &&
         qp.ethernet_mtu_with(a) <= resources.ethernet_mtu;
}

/// Whether the halves that already exist on the device can apply the new attributes.
bool device_allows_change(const ecore_rdma_qp& qp, const Attributes& a) {
  const Attributes& old = qp.attributes;
  if (a.new_state == ECORE_ROCE_QP_STATE_RESET || a.new_state == ECORE_ROCE_QP_STATE_ERR)
    return true;
  const auto [responder, requester] = qp.half_exists;
  const bool is_on_device = responder || requester;
  if ((is_on_device && (a.mtu != old.mtu || a.dest_qp != old.dest_qp)) ||
      (responder && a.rq_psn != old.rq_psn) || (requester && a.sq_psn != old.sq_psn)) {
    return false;
  }
  // Flushed requests leave a gap in the connection's sequence, so only RESET can recover.
  const bool has_flushed =
      old.new_state == ECORE_ROCE_QP_STATE_ERR || old.new_state == ECORE_ROCE_QP_STATE_SQE;
  return !(has_flushed && is_on_device) || a.new_state == old.new_state;
}

wire::Gid in_ramrod_order(const ecore_gid& gid, bool ipv4) {
  const ecore_gid words = ipv4 ? ecore_gid{.dwords = {0, 0, 0, gid.dwords[0]}} : gid;
  return hsi::swap_words<4>(to_wire(words, false));
}

/// Each ramrod carries all the attributes, whichever of them have changed.
hsi::RoceQpFields fields_of(const Resources& resources, const ecore_rdma_qp& qp,
                            const Attributes& a, Half half) {
  const ecore_rdma_create_qp_in_params& in = qp.created_with;
  const bool sends = half == kRequester;
  const bool ipv4 = a.roce_mode == ROCE_V2_IPV4;
  const bool adds_ecn =
      resources.forces_ecn && a.roce_mode != ROCE_V1 && !wire::is_ecn_capable(a.traffic_class_tos);
  const bool fails_alone = sends && a.new_state == ECORE_ROCE_QP_STATE_SQE;
  return {
      .handle = join_words(in.qp_handle_lo, in.qp_handle_hi),
      .async_handle = join_words(in.qp_handle_async_lo, in.qp_handle_async_hi),
      .pbl_address = sends ? in.sq_pbl_ptr : in.rq_pbl_ptr,
      .pages = sends ? in.sq_num_pages : in.rq_num_pages,
      .pd = in.pd,
      .dpi = in.dpi,
      .cq = sends ? in.sq_cq_id : in.rq_cq_id,
      .mtu = a.mtu,
      .remote_qp = a.dest_qp,
      .first_psn = sends ? a.sq_psn : a.rq_psn,
      .statistics_queue = in.stats_queue,
      .privileged = in.fmr_and_reserved_lkey,
      .signal_all = in.signal_all,
      .uses_srq = in.use_srq,
      .srq = in.srq_id,
      .is_xrc = qp.is_xrc(),
      .xrc_domain = in.xrcd_id,
      .x_max_sges = in.max_sq_sges,
      .x_selective_repeat = qp.extensions.selective_repeat,
      .x_feedback = qp.extensions.feedback,
      .sets_path = true,
      .traffic_class = static_cast<u8>(a.traffic_class_tos | (adds_ecn ? wire::kEcnCapable : 0)),
      .hop_limit = a.hop_limit_ttl,
      .flow_label = a.flow_label,
      .source = in_ramrod_order(a.sgid, ipv4),
      .destination = in_ramrod_order(a.dgid, ipv4),
      .sets_partition_key = true,
      .partition_key = a.pkey,
      .sets_access = true,
      .allow_read = a.incoming_rdma_read_en,
      .allow_write = a.incoming_rdma_write_en,
      .allow_atomic = a.incoming_atomic_en,
      .sets_max_reads = true,
      .max_reads = sends ? a.max_rd_atomic_req : a.max_rd_atomic_resp,
      .sets_retry_count = true,
      .retry_count = a.retry_cnt,
      .sets_rnr_retry_count = true,
      .rnr_retry_count = a.rnr_retry_cnt,
      .sets_rnr_timer = true,
      .rnr_timer = a.min_rnr_nak_timer,
      .sets_ack_timeout = true,
      .ack_timeout_ms = a.ack_timeout,
      .x_sets_rest = true,
      .flavor = static_cast<wire::RoceMode>(a.roce_mode),
      .source_mac = hsi::swap_words<2>(resources.mac),
      .destination_mac = hsi::swap_words<2>(std::to_array(a.remote_mac_addr)),
      .vlan = a.vlan_id,
      .udp_source_port = a.udp_src_port,
      .sends_credits = a.e2e_flow_control_en,
      .x_ignores_credits = !a.e2e_flow_control_en,
      .x_refuse_flush = a.incoming_flush_dis,
      .to_error = a.new_state == ECORE_ROCE_QP_STATE_ERR || fails_alone,
      .x_fails_alone = fails_alone,
      .to_draining = a.new_state == ECORE_ROCE_QP_STATE_SQD,
      .notify_when_drained = a.sqd_async};
}

template <class ResponderData, class RequesterData>
Status call_half(Resources& resources, hsi::RamrodId id, const ecore_rdma_qp& qp,
                 const Attributes& a, Half half) {
  const hsi::RoceQpFields fields = fields_of(resources, qp, a, half);
  const auto call = [&](ByteView data) {
    return resources.slow_path.call(id, qp.icid + half, data).status;
  };
  return half == kRequester ? call(encode(RequesterData{fields}))
                            : call(encode(ResponderData{fields}));
}

Status create_half(Resources& resources, ecore_rdma_qp& qp, const Attributes& a, Half half) {
  resources.connection_contexts.provide(qp.icid + half);
  const Status status = call_half<hsi::CreateResponderData, hsi::CreateRequesterData>(
      resources, hsi::RamrodId::kCreateQp, qp, a, half);
  qp.half_exists[half] = status == ECORE_SUCCESS;
  return status;
}

Status modify_half(Resources& resources, const ecore_rdma_qp& qp, const Attributes& a, Half half) {
  if (!qp.half_exists[half]) return ECORE_SUCCESS;
  return call_half<hsi::ModifyResponderData, hsi::ModifyRequesterData>(
      resources, hsi::RamrodId::kModifyQp, qp, a, half);
}

/// Tries to destroy the requester even if destroying the responder fails.
Status destroy_halves(Resources& resources, ecore_rdma_qp& qp) {
  Status worst = ECORE_SUCCESS;
  for (const Half half : {kResponder, kRequester}) {
    if (!qp.half_exists[half]) continue;
    if (worst == ECORE_TIMEOUT) {
      resources.slow_path.post(hsi::RamrodId::kDestroyQp, qp.icid + half, {}, nullptr);
      continue;
    }
    const Status status =
        resources.slow_path.destroy(hsi::RamrodId::kDestroyQp, qp.icid + half).status;
    qp.half_exists[half] = status != ECORE_SUCCESS;
    if (status != ECORE_SUCCESS) worst = status;
  }
  return worst;
}

/// Whether the QP's type has that half, and the device does not yet.
bool lacks(const ecore_rdma_qp& qp, Half half) {
  const auto type_without =
      half == kResponder ? ECORE_RDMA_QP_TYPE_XRC_INI : ECORE_RDMA_QP_TYPE_XRC_TGT;
  return !qp.half_exists[half] && qp.created_with.qp_type != type_without;
}

Status change_state(Resources& resources, ecore_rdma_qp& qp, const Attributes& a) {
  const ecore_roce_qp_state from = qp.attributes.new_state;
  const ecore_roce_qp_state to = a.new_state;
  if (to == ECORE_ROCE_QP_STATE_RESET) return destroy_halves(resources, qp);
  if (to == ECORE_ROCE_QP_STATE_RTR && lacks(qp, kResponder)) {
    return create_half(resources, qp, a, kResponder);
  }
  if (to == ECORE_ROCE_QP_STATE_RTS && from == ECORE_ROCE_QP_STATE_RTR && lacks(qp, kRequester)) {
    const Status status = create_half(resources, qp, a, kRequester);
    return status != ECORE_SUCCESS ? status : modify_half(resources, qp, a, kResponder);
  }
  const Status status = modify_half(resources, qp, a, kResponder);
  return status != ECORE_SUCCESS ? status : modify_half(resources, qp, a, kRequester);
}

bool suits_its_type(const Resources& resources, const ecore_rdma_create_qp_in_params& in) {
  switch (value_of(in.qp_type)) {
    case ECORE_RDMA_QP_TYPE_RC: return !in.use_srq || resources.srqs.in_use(in.srq_id);
    case ECORE_RDMA_QP_TYPE_XRC_INI: return !resources.iwarp && !in.use_srq;
    // The vendor's driver sets `use_srq` for a target, with no `srq_id`.
    case ECORE_RDMA_QP_TYPE_XRC_TGT: return resources.xrc_domains.in_use(in.xrcd_id);
    default: return false;
  }
}

/// Returns null unless `qp` is an existing QP of that function.
Resources* owner_of(void* rdma_cxt, const ecore_rdma_qp* qp) {
  Resources* resources = resources_of(rdma_cxt);
  return resources != nullptr && resources->qps.contains(qp) ? resources : nullptr;
}

}  // namespace

Status set_qp_extensions(void* rdma_cxt, ecore_rdma_qp* qp, wire::Extensions extensions) {
  const Resources* resources = owner_of(rdma_cxt, qp);
  if (resources == nullptr || resources->iwarp || qp->half_exists[kResponder] ||
      qp->half_exists[kRequester]) {
    return ECORE_INVAL;
  }
  qp->extensions = extensions;
  return ECORE_SUCCESS;
}

}  // namespace qedsim::ecore

using namespace qedsim;
using namespace qedsim::ecore;

ecore_rdma_qp* ecore_rdma_create_qp(void* rdma_cxt, ecore_rdma_create_qp_in_params* in_params,
                                    ecore_rdma_create_qp_out_params* out_params) {
  Resources* resources = resources_of(rdma_cxt);
  if (resources == nullptr || in_params == nullptr || out_params == nullptr ||
      in_params->stats_queue >= hsi::kStatisticsQueues || in_params->max_sq_sges > hsi::kMaxSges ||
      !suits_its_type(*resources, *in_params)) {
    return nullptr;
  }
  u16 index = 0;
  if (acquire_id(rdma_cxt, &Resources::qp_indexes, &index) != ECORE_SUCCESS) return nullptr;

  auto qp = std::make_unique<ecore_rdma_qp>();
  qp->icid = resources->iwarp ? index : static_cast<u16>(2 * index);
  qp->created_with = *in_params;
  qp->attributes.pkey = wire::kDefaultPartitionKey;
  qp->attributes.e2e_flow_control_en = !in_params->use_srq;
  *out_params = {.qp_id = hsi::kQpNumberPrefix | qp->icid, .icid = qp->icid};
  if (resources->iwarp && create_iwarp_qp(*resources, *qp, *out_params) != ECORE_SUCCESS) {
    resources->qp_indexes.release(index);
    return nullptr;
  }
  ecore_rdma_qp* handle = qp.get();
  resources->qps[handle] = std::move(qp);
  return handle;
}

Status ecore_rdma_modify_qp(void* rdma_cxt, ecore_rdma_qp* qp,
                            ecore_rdma_modify_qp_in_params* params) {
  Resources* resources = owner_of(rdma_cxt, qp);
  if (resources == nullptr || params == nullptr || !has_valid_flags_and_enums(*params))
    return ECORE_INVAL;
  Attributes merged = qp->attributes;
  merge(merged, *params);
  if (!resources->iwarp &&
      (!is_in_range(*resources, *qp, merged) || !device_allows_change(*qp, merged)))
    return ECORE_INVAL;
  // The port has one MAC address, so it would never receive replies to another.
  if (merged.use_local_mac && std::to_array(merged.local_mac_addr) != resources->mac)
    return ECORE_NOTIMPL;
  if (resources->iwarp) return modify_iwarp_qp(*resources, *qp, merged);
  const Status status = change_state(*resources, *qp, merged);
  if (status == ECORE_SUCCESS) qp->attributes = merged;
  return status;
}

Status ecore_rdma_query_qp(void* rdma_cxt, ecore_rdma_qp* qp,
                           ecore_rdma_query_qp_out_params* out_params) {
  Resources* resources = owner_of(rdma_cxt, qp);
  if (resources == nullptr || out_params == nullptr) return ECORE_INVAL;
  Attributes& a = qp->attributes;
  std::array<u32, 2> psns{a.rq_psn, a.sq_psn};
  bool draining = false;
  for (const Half half : {kResponder, kRequester}) {
    if (!qp->half_exists[half] || resources->iwarp) continue;
    const auto answer = resources->slow_path.call(hsi::RamrodId::kQueryQp, qp->icid + half);
    if (answer.status != ECORE_SUCCESS) return answer.status;
    const auto output = answer.as<hsi::QueryQpOutput>();
    psns[half] = output.psn;
    draining = output.draining;
    const bool was_asked_for = half == kRequester && a.new_state == ECORE_ROCE_QP_STATE_SQE;
    if (output.in_error && !was_asked_for) a.new_state = ECORE_ROCE_QP_STATE_ERR;
  }
  *out_params = {.state = a.new_state,
                 .rq_psn = psns[kResponder],
                 .sq_psn = psns[kRequester],
                 .draining = draining,
                 .mtu = a.mtu,
                 .dest_qp = a.dest_qp,
                 .incoming_rdma_read_en = a.incoming_rdma_read_en,
                 .incoming_rdma_write_en = a.incoming_rdma_write_en,
                 .incoming_atomic_en = a.incoming_atomic_en,
                 .e2e_flow_control_en = a.e2e_flow_control_en,
                 .sgid = a.sgid,
                 .dgid = a.dgid,
                 .flow_label = a.flow_label,
                 .hop_limit_ttl = a.hop_limit_ttl,
                 .traffic_class_tos = a.traffic_class_tos,
                 .timeout = a.ack_timeout,
                 .rnr_retry = a.rnr_retry_cnt,
                 .retry_cnt = a.retry_cnt,
                 .min_rnr_nak_timer = a.min_rnr_nak_timer,
                 .max_rd_atomic = a.max_rd_atomic_req,
                 .max_dest_rd_atomic = a.max_rd_atomic_resp,
                 .sqd_async = a.sqd_async};
  return ECORE_SUCCESS;
}

Status ecore_rdma_destroy_qp(void* rdma_cxt, ecore_rdma_qp* qp) {
  Resources* resources = owner_of(rdma_cxt, qp);
  if (resources == nullptr) return ECORE_INVAL;
  const ecore_roce_qp_state state = qp->attributes.new_state;
  if (!resources->iwarp && state > ECORE_ROCE_QP_STATE_INIT && state != ECORE_ROCE_QP_STATE_ERR)
    return ECORE_INVAL;
  const Status status =
      resources->iwarp ? remove_iwarp_qp(*resources, *qp) : destroy_halves(*resources, *qp);
  if (status != ECORE_SUCCESS) return status;
  resources->qp_indexes.release(resources->iwarp ? qp->icid : hsi::qp_index_of(qp->icid));
  resources->qps.erase(qp);
  return ECORE_SUCCESS;
}
