// iWARP QPs, which exist on the device from their creation. The API uses RoCE's names for their
// states: IDLE is INIT, CLOSING is SQD, TERMINATE is SQE and ERROR is ERR.
#include "firmware/ecore/queue_pairs.h"

namespace qedsim::ecore {
namespace {

constexpr auto kIdleState = ECORE_ROCE_QP_STATE_INIT;
constexpr auto kClosingState = ECORE_ROCE_QP_STATE_SQD;
constexpr auto kTerminateState = ECORE_ROCE_QP_STATE_SQE;
constexpr auto kErrorState = ECORE_ROCE_QP_STATE_ERR;

Status add_to_device(Resources& resources, ecore_rdma_qp& qp) {
  const ecore_rdma_create_qp_in_params& in = qp.created_with;
  const hsi::IwarpCreateQpData data{.privileged = in.fmr_and_reserved_lkey,
                                    .signal_all = in.signal_all,
                                    .allow_read = qp.attributes.incoming_rdma_read_en,
                                    .allow_write = qp.attributes.incoming_rdma_write_en,
                                    .uses_srq = in.use_srq,
                                    .x_limits_rights = true,
                                    .x_max_sges = in.max_sq_sges,
                                    .pd = in.pd,
                                    .send_pages = in.sq_num_pages,
                                    .receive_pages = in.rq_num_pages,
                                    .handle = join_words(in.qp_handle_lo, in.qp_handle_hi),
                                    .srq = in.srq_id,
                                    .send_cq = in.sq_cq_id,
                                    .receive_cq = in.rq_cq_id,
                                    .dpi = in.dpi};
  resources.connection_contexts.provide(qp.icid);
  const Status status =
      resources.slow_path.call(hsi::RamrodId::kCreateQp, qp.icid, encode(data)).status;
  qp.half_exists.fill(status == ECORE_SUCCESS);
  return status;
}

Status modify_on_device(Resources& resources, const ecore_rdma_qp& qp, const Attributes& a) {
  using State = hsi::IwarpModifyQpData::State;
  if (!qp.half_exists[kRequester]) return ECORE_SUCCESS;
  hsi::IwarpModifyQpData data{.allow_read = a.incoming_rdma_read_en,
                              .allow_write = a.incoming_rdma_write_en,
                              .changes_state = a.new_state > ECORE_ROCE_QP_STATE_RTS,
                              .changes_rights = true};
  if (a.new_state == kClosingState) data.state = State::kClosing;
  if (a.new_state == kTerminateState) data.state = State::kXTerminate;
  if (a.new_state == kErrorState) data.state = State::kError;
  return resources.slow_path.call(hsi::RamrodId::kModifyQp, qp.icid, encode(data)).status;
}

/// Returns the state that results from a request for state `to`, or nothing if the transition is
/// refused.
std::optional<ecore_roce_qp_state> next_state(ecore_roce_qp_state from, ecore_roce_qp_state to) {
  if (to < ECORE_ROCE_QP_STATE_RTS) to = kIdleState;
  if (to == from || to == kErrorState) return to;
  const bool is_shutdown = to == kClosingState || to == kTerminateState;
  switch (from) {
    case kIdleState: return is_shutdown ? std::nullopt : std::optional(to);
    case ECORE_ROCE_QP_STATE_RTS: return is_shutdown ? std::optional(to) : std::nullopt;
    case kErrorState:
      if (to == kIdleState) return to;
      return to == kClosingState ? std::optional(from) : std::nullopt;
    // In TERMINATE the QP is already closing, so a move to CLOSING changes nothing. In CLOSING a
    // move to TERMINATE is refused, because a Terminate cannot follow a FIN.
    default: return to == kClosingState ? std::optional(from) : std::nullopt;
  }
}

/// Whether a field that only RoCE can honour has a value other than its default.
bool needs_roce(const Attributes& a) {
  const auto any = [](auto... values) { return ((values != 0) || ...); };
  return any(a.incoming_atomic_en, a.e2e_flow_control_en, a.sqd_async, a.dest_qp, a.rq_psn,
             a.sq_psn, a.ack_timeout, a.retry_cnt, a.rnr_retry_cnt, a.min_rnr_nak_timer, a.mtu,
             a.flow_label, a.udp_src_port, a.vlan_id, value_of(a.roce_mode)) ||
         std::to_array(a.sgid.bytes) != wire::Gid{} || std::to_array(a.dgid.bytes) != wire::Gid{} ||
         std::to_array(a.remote_mac_addr) != wire::MacAddress{} ||
         (a.pkey != 0 && a.pkey != wire::kDefaultPartitionKey) ||
         (a.hop_limit_ttl != 0 && a.hop_limit_ttl != wire::TcpPath{}.hop_limit);
}

/// Whether `a` changes a value that the handshake fixes. Only the handshake sets IRD and ORD, and
/// the connection keeps the traffic class that the QP has when the handshake starts.
bool overrides_handshake(const ecore_rdma_qp& qp, const Attributes& a) {
  const auto changes = [&](u8 Attributes::*field) {
    return a.*field != 0 && a.*field != qp.attributes.*field;
  };
  return changes(&Attributes::max_rd_atomic_req) || changes(&Attributes::max_rd_atomic_resp) ||
         (qp.stream != 0 && a.traffic_class_tos != qp.attributes.traffic_class_tos);
}

}  // namespace

Status create_iwarp_qp(Resources& resources, ecore_rdma_qp& qp,
                       ecore_rdma_create_qp_out_params& out) {
  // The device uses nothing of the shared queue page but the two PBLs, so only they are allocated.
  constexpr u32 kSendListOffset = hsi::kIwarpSendPblOffset - hsi::kIwarpReceivePblOffset;
  ecore_rdma_create_qp_in_params& in = qp.created_with;
  if (in.sq_num_pages > hsi::kMaxIwarpSendPages || in.rq_num_pages > hsi::kMaxIwarpReceivePages)
    return ECORE_INVAL;
  qp.page_lists = resources.iwarp->memory().allocate_contiguous(
      kSendListOffset + hsi::kMaxIwarpSendPages * hsi::kPblEntryBytes, "ring PBL");
  in.rq_pbl_ptr = qp.page_lists->bus_address(0);
  in.sq_pbl_ptr = qp.page_lists->bus_address(kSendListOffset);
  qp.attributes = {
      .new_state = kIdleState, .incoming_rdma_read_en = true, .incoming_rdma_write_en = true};
  const ByteSpan lists = qp.page_lists->bytes();
  out = {qp.icid, qp.icid, lists.data(), in.rq_pbl_ptr, &lists[kSendListOffset], in.sq_pbl_ptr};
  return add_to_device(resources, qp);
}

/// Events can change the QP's state while a ramrod is outstanding, so the new state is stored
/// before the ramrod is sent.
Status modify_iwarp_qp(Resources& resources, ecore_rdma_qp& qp, Attributes wanted) {
  const Attributes old = qp.attributes;
  const auto state = next_state(old.new_state, wanted.new_state);
  if (!state || needs_roce(wanted) || overrides_handshake(qp, wanted)) return ECORE_INVAL;
  wanted.new_state = *state;
  wanted.max_rd_atomic_req = old.max_rd_atomic_req;
  wanted.max_rd_atomic_resp = old.max_rd_atomic_resp;
  if (old.new_state == kErrorState && *state == kIdleState) {
    if (const Status status = remove_iwarp_qp(resources, qp); status != ECORE_SUCCESS)
      return status;
    qp.attributes = wanted;
    const Status status = add_to_device(resources, qp);
    if (status != ECORE_SUCCESS) qp.attributes = old;
    return status;
  }

  qp.attributes = wanted;
  const bool needs_ramrod = (*state != old.new_state && *state > ECORE_ROCE_QP_STATE_RTS) ||
                            wanted.incoming_rdma_read_en != old.incoming_rdma_read_en ||
                            wanted.incoming_rdma_write_en != old.incoming_rdma_write_en;
  if (!needs_ramrod) return ECORE_SUCCESS;
  if (*state == kErrorState) resources.iwarp->abort_handshake_of(qp);
  const Status status = modify_on_device(resources, qp, wanted);
  if (status != ECORE_SUCCESS && qp.attributes.new_state == *state) qp.attributes = old;
  return status;
}

Status remove_iwarp_qp(Resources& resources, ecore_rdma_qp& qp) {
  resources.iwarp->abort_handshake_of(qp);
  Status status = ECORE_SUCCESS;
  if (qp.half_exists[kResponder])
    status = resources.slow_path.destroy(hsi::RamrodId::kDestroyQp, qp.icid).status;
  qp.half_exists.fill(status != ECORE_SUCCESS);
  resources.iwarp->finish_connection_of(qp);
  return status;
}

}  // namespace qedsim::ecore
