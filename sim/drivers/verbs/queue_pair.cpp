// Creation, state changes and asynchronous events of an RC QP.
#include "sim/drivers/verbs/queue_pair.h"

#include "firmware/ecore/gid.h"
#include "hal/hsi/doorbell.h"
#include "hal/wire/net/ecn.h"
#include "sim/drivers/verbs/reserved_numbers.h"

namespace qedsim::verbs {
namespace {

constexpr u32 kIwarpSendElements = 2 + hsi::kMaxIwarpInlineBytes / hsi::kElementBytes;

constexpr u32 flags_of(std::initializer_list<unsigned> shifts) {
  u32 flags = 0;
  for (const unsigned shift : shifts) flags |= 1U << shift;
  return flags;
}

}  // namespace

QueuePair::QueuePair(ProtectionDomain& domain, CompletionQueue& send_cq,
                     CompletionQueue& receive_cq, const QpOptions& options)
    : user_(&domain.user()),
      device_(domain.device()),
      options_(options),
      send_queue_(device_.memory(), &send_cq, options.send_depth,
                  is_iwarp() ? kIwarpSendElements : hsi::kMaxSendElements, "SQ",
                  options.user ? options.user->send : UserMemory{}),
      receive_queue_(device_.memory(), &receive_cq,
                     options.srq != nullptr || options.xrc ? 0 : options.receive_depth,
                     hsi::kMaxReceiveElements, "RQ",
                     options.user ? options.user->receive : UserMemory{}),
      handle_(++device_.last_handle_) {
  const u64 in_cqes = options.user ? options.user->handle : handle_;
  create({.qp_handle_lo = static_cast<u32>(in_cqes),
          .qp_handle_hi = static_cast<u32>(in_cqes >> 32),
          .use_srq = options.srq != nullptr,
          .signal_all = options.user && options.user->signal_all,
          .fmr_and_reserved_lkey = options.privileged,
          .pd = domain.id(),
          .dpi = user_->dpi(),
          .sq_cq_id = send_cq.icid(),
          .sq_num_pages = send_queue_.ring.pages(),
          .sq_pbl_ptr = send_queue_.ring.pbl_address(),
          .max_sq_sges = hsi::kMaxSges,
          .rq_cq_id = receive_cq.icid(),
          .rq_num_pages = receive_queue_.ring.pages(),
          .rq_pbl_ptr = receive_queue_.ring.pbl_address(),
          .srq_id = options.srq != nullptr ? options.srq->id() : u16{0},
          .stats_queue = options.statistics_queue,
          .qp_type = options.xrc ? ECORE_RDMA_QP_TYPE_XRC_INI : ECORE_RDMA_QP_TYPE_RC});
  if (is_iwarp()) {
    std::ranges::copy(send_queue_.ring.pbl(), static_cast<u8*>(created_.sq_pbl_virt));
    std::ranges::copy(receive_queue_.ring.pbl(), static_cast<u8*>(created_.rq_pbl_virt));
    receive_queue_.is_on_device = true;
  }
  send_queue_.doorbell.emplace(*user_, hsi::kSqDoorbell, encode(producer_of(send_queue_)));
  if (options.xrc) return;
  receive_queue_.doorbell.emplace(*user_, is_iwarp() ? hsi::kIwarpRqDoorbell : hsi::kRoceRqDoorbell,
                                  encode(producer_of(receive_queue_)));
}

QueuePair::QueuePair(const XrcDomain& domain)
    : user_(nullptr),
      device_(domain.device()),
      options_{.xrc = true},
      send_queue_(device_.memory(), nullptr, 0, 0, "SQ", {}),
      receive_queue_(device_.memory(), nullptr, 0, 0, "RQ", {}),
      handle_(++device_.last_handle_) {
  create({.qp_type = ECORE_RDMA_QP_TYPE_XRC_TGT, .xrcd_id = domain.id()});
}

void QueuePair::create(ecore_rdma_create_qp_in_params params) {
  if (options_.xrc && is_iwarp()) throw Error("iWARP has no XRC");
  params.qp_handle_async_lo = static_cast<u32>(handle_);
  params.qp_handle_async_hi = static_cast<u32>(handle_ >> 32);
  qp_ = options_.numbers != nullptr ? options_.numbers->create_qp(params, created_)
                                    : ecore_rdma_create_qp(device_.hwfn(), &params, &created_);
  if (qp_ == nullptr)
    throw Error(
        "ecore_rdma_create_qp failed: the device has no QP left, or its firmware would not make "
        "one");
  device_.qps_[handle_] = this;
  device_.known_qps_.insert(created_.qp_id);
  device_.log(LogLevel::kDebug, object(), "created as QP number {:#x}", created_.qp_id);
}

QueuePair::~QueuePair() {
  device_.qps_.erase(handle_);
  send_queue_.doorbell.reset();
  receive_queue_.doorbell.reset();
  device_.destroy_object(object(), [&] {
    const ecore::Status status = is_iwarp() ? ECORE_SUCCESS : move_to(ECORE_ROCE_QP_STATE_RESET);
    const ecore::Status ending =
        status == ECORE_SUCCESS ? ecore_rdma_destroy_qp(device_.hwfn(), qp_) : status;
    // A QP that cannot be destroyed must at least stop responding to its peer.
    if (ending != ECORE_SUCCESS && ending != ECORE_TIMEOUT) move_to(ECORE_ROCE_QP_STATE_ERR);
    return ending;
  });
  device_.log(LogLevel::kDebug, object(), "destroyed");
}

Endpoint QueuePair::endpoint() const {
  return {device_.address(), created_.qp_id, options_.first_psn};
}

void QueuePair::connect(const Endpoint& peer, const ConnectOptions& options) {
  ready_to_receive(peer, options);
  ready_to_send();
}

void QueuePair::ready_to_receive(const Endpoint& peer, const ConnectOptions& options) {
  if (is_iwarp()) throw Error("an iWARP QP is connected by the connection manager");
  if (ExtensionTerms& terms = device_.extensions(); terms.setup().own.any()) {
    extensions_ = terms.settle(peer.port.gid, peer.qp_number);
    require(ecore::set_qp_extensions(device_.hwfn(), qp_, extensions_), "the choice of extensions");
  }
  ecore_rdma_modify_qp_in_params params{
      .modify_flags = flags_of(
          {ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT, ECORE_RDMA_MODIFY_QP_VALID_RDMA_OPS_EN_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_DEST_QP_SHIFT, ECORE_ROCE_MODIFY_QP_VALID_RQ_PSN_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_SQ_PSN_SHIFT,
           ECORE_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_REQ_SHIFT,
           ECORE_RDMA_MODIFY_QP_VALID_MAX_RD_ATOMIC_RESP_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_ACK_TIMEOUT_SHIFT, ECORE_ROCE_MODIFY_QP_VALID_RETRY_CNT_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_RNR_RETRY_CNT_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_MIN_RNR_NAK_TIMER_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_E2E_FLOW_CONTROL_EN_SHIFT,
           ECORE_ROCE_MODIFY_QP_VALID_ROCE_MODE_SHIFT, ECORE_ROCE_MODIFY_QP_VALID_FLUSH_DIS_SHIFT}),
      .new_state = ECORE_ROCE_QP_STATE_RTR,
      .incoming_rdma_read_en = options.allow_read,
      .incoming_rdma_write_en = options.allow_write,
      .incoming_atomic_en = options.allow_atomic,
      .e2e_flow_control_en = options.use_credits,
      .dest_qp = peer.qp_number,
      .rq_psn = options.receiver_picks_psn ? options_.first_psn : peer.first_psn,
      .sq_psn = options.receiver_picks_psn ? peer.first_psn : options_.first_psn,
      .max_rd_atomic_resp = options.inbound_reads,
      .max_rd_atomic_req = options.outbound_reads,
      .ack_timeout = options.ack_timeout_ms,
      .retry_cnt = options.retry_count,
      .rnr_retry_cnt = options.rnr_retry_count,
      .min_rnr_nak_timer = options.rnr_timer,
      .roce_mode = static_cast<roce_mode>(device_.address().mode),
      .incoming_flush_dis = !options.allow_flush};
  add_path(params, peer.port, options);
  require(ecore_rdma_modify_qp(device_.hwfn(), qp_, &params), "the move to RTR");
  receive_queue_.is_on_device = true;
  allows_flush_ = options.allow_flush;
  // Receives posted earlier rang no doorbell, because the responder did not exist on the device.
  if (receive_queue_.posted != 0)
    receive_queue_.doorbell->ring(encode(producer_of(receive_queue_)));
  device_.log(LogLevel::kDebug, object(), "connected to QP number {:#x} at {}", peer.qp_number,
              wire::to_string(peer.port.gid));
}

void QueuePair::change_path(const PortAddress& peer, const ConnectOptions& options) {
  ecore_rdma_modify_qp_in_params params{};
  add_path(params, peer, options);
  modify(params);
}

void QueuePair::add_path(ecore_rdma_modify_qp_in_params& params, const PortAddress& peer,
                         const ConnectOptions& options) const {
  const PortAddress& port = device_.address();
  const bool ipv4 = port.mode == wire::RoceMode::kV2Ipv4;
  const bool uses_marks = (options.ecn_capable && device_.congestion_.limiters) ||
                          (extensions_.feedback && device_.extensions().setup().wants_marks);
  // Adding ECT(0) to a class that has ECT(1) would mark every packet as congested.
  const bool adds_ecn = uses_marks && !wire::is_ecn_capable(options.traffic_class);
  params.modify_flags |= flags_of({ECORE_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR_SHIFT});
  params.mtu = options.mtu;
  params.traffic_class_tos = options.traffic_class | (adds_ecn ? wire::kEcnCapable : 0);
  params.hop_limit_ttl = options.hop_limit;
  params.flow_label = options.flow_label;
  params.sgid = ecore::from_wire(port.gid, ipv4);
  params.dgid = ecore::from_wire(peer.gid, ipv4);
  params.udp_src_port = udp_port_of(created_.qp_id);
  params.vlan_id = port.vlan;
  std::ranges::copy(peer.mac, std::begin(params.remote_mac_addr));
}

ecore_rdma_qp* QueuePair::prepare_for_mpa(const ConnectOptions& options) {
  modify({.modify_flags = flags_of({ECORE_RDMA_MODIFY_QP_VALID_RDMA_OPS_EN_SHIFT,
                                    ECORE_ROCE_MODIFY_QP_VALID_ADDRESS_VECTOR_SHIFT}),
          .incoming_rdma_read_en = options.allow_read,
          .incoming_rdma_write_en = options.allow_write,
          .traffic_class_tos = options.traffic_class});
  send_queue_.is_on_device = true;
  return qp_;
}

void QueuePair::ready_to_send() {
  if (!receive_queue_.is_on_device) throw Error("the QP is not ready to receive");
  require(move_to(ECORE_ROCE_QP_STATE_RTS), "the move to RTS");
  send_queue_.is_on_device = true;
}

void QueuePair::drain() { require(move_to(ECORE_ROCE_QP_STATE_SQD), "the move to SQD"); }

void QueuePair::drain_without_event() {
  modify({.modify_flags = flags_of({ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT}),
          .new_state = ECORE_ROCE_QP_STATE_SQD});
}

void QueuePair::fail_sends() { require(move_to(ECORE_ROCE_QP_STATE_SQE), "the move to SQE"); }

void QueuePair::disconnect() {
  require(move_to(ECORE_ROCE_QP_STATE_ERR), "the move to ERR");
  is_disconnected_ = true;
  for (WorkQueue* queue : {&send_queue_, &receive_queue_}) {
    if (!queue->is_on_device) flush_without_device(*queue);
  }
}

void QueuePair::reset() {
  if (is_iwarp()) disconnect();  // An iWARP QP can reach idle only from the error state.
  require(move_to(ECORE_ROCE_QP_STATE_RESET), "the move to RESET");
  is_disconnected_ = false;
  // CQEs that are already written must be consumed before the queue indices are reset.
  for (WorkQueue* queue : {&send_queue_, &receive_queue_}) {
    if (queue->cq != nullptr) queue->cq->consume_cqes();
  }
  for (WorkQueue* queue : {&send_queue_, &receive_queue_}) {
    queue->clear();
    if (queue->doorbell) queue->doorbell->remember(encode(producer_of(*queue)));
  }
  receive_queue_.is_on_device = is_iwarp();
}

void QueuePair::modify(ecore_rdma_modify_qp_in_params attributes) {
  require(ecore_rdma_modify_qp(device_.hwfn(), qp_, &attributes), "ecore_rdma_modify_qp");
}

ecore_rdma_query_qp_out_params QueuePair::query() {
  ecore_rdma_query_qp_out_params state{};
  require(ecore_rdma_query_qp(device_.hwfn(), qp_, &state), "ecore_rdma_query_qp");
  return state;
}

ecore::Status QueuePair::move_to(ecore_roce_qp_state state) {
  ecore_rdma_modify_qp_in_params params{
      .modify_flags = flags_of({ECORE_RDMA_MODIFY_QP_VALID_NEW_STATE_SHIFT}),
      .new_state = state,
      .sqd_async = state == ECORE_ROCE_QP_STATE_SQD && !is_iwarp()};
  return ecore_rdma_modify_qp(device_.hwfn(), qp_, &params);
}

void QueuePair::on_async_event(hsi::AsyncEvent event) {
  events_.push_back(event);
  device_.log(LogLevel::kInfo, object(), "event {}", name_of(event));
  if (event_handler_) event_handler_(event);
}

}  // namespace qedsim::verbs
