// The part of IwarpEndpoints that handles incoming SYNs and the device's events.
#include "firmware/ecore/gid.h"
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

using hsi::StreamCause;

std::optional<ecore_iwarp_event_type> event_for(StreamCause cause) {
  switch (cause) {
    case StreamCause::kPeerClosed:
    case StreamCause::kReset: return ECORE_IWARP_EVENT_DISCONNECT;
    case StreamCause::kTimedOut: return ECORE_IWARP_EVENT_LLP_TIMEOUT;
    case StreamCause::kIrqFull: return ECORE_IWARP_EVENT_IRQ_FULL;
    case StreamCause::kRqEmpty: return ECORE_IWARP_EVENT_RQ_EMPTY;
    case StreamCause::kRemoteProtection: return ECORE_IWARP_EVENT_REMOTE_PROTECTION_ERROR;
    case StreamCause::kRemoteOperation: return ECORE_IWARP_EVENT_REMOTE_OPERATION_ERROR;
    case StreamCause::kLocalAccess: return ECORE_IWARP_EVENT_LOCAL_ACCESS_ERROR;
    case StreamCause::kCatastrophic: return ECORE_IWARP_EVENT_QP_CATASTROPHIC;
    case StreamCause::kCqOverflow: return ECORE_IWARP_EVENT_CQ_OVERFLOW;
    case StreamCause::kTerminateReceived: return ECORE_IWARP_EVENT_TERMINATE_RECEIVED;
    default: return std::nullopt;  // The user requested this, so there is no event.
  }
}

Status setup_status_for(StreamCause cause) {
  switch (cause) {
    case StreamCause::kTimedOut: return ECORE_TIMEOUT;
    case StreamCause::kReset: return ECORE_CONN_RESET;
    case StreamCause::kAborted: return ECORE_ABORTED;
    default: return ECORE_CONN_REFUSED;
  }
}

u8 clamp_depth(u16 theirs) { return static_cast<u8>(std::min<u16>(theirs, hsi::kMaxIwarpReads)); }

/// Returns the IRD or ORD that an event reports for a value in the peer's reply. The local value is
/// reported if the peer did not negotiate one.
u8 reported_depth(u16 theirs, u8 ours) {
  if (theirs == wire::MpaDepths::kNotNegotiated) return ours;
  return static_cast<u8>(std::min<u16>(theirs, 0xff));
}

/// Whether the frame's MPA revision is acceptable. An endpoint that runs revision 1 must close the
/// connection when it receives an enhanced frame (RFC 6581, 10).
bool is_understood(const wire::MpaFrame& frame, const wire::MpaOffer& offer) {
  const u8 newest = frame.is_reply || frame.depths ? offer.revision : 2;
  return frame.revision != 0 && frame.revision <= newest;
}

}  // namespace

void IwarpEndpoints::post_syn_buffer(u64 buffer) {
  syn_queue_.post_buffer(syn_buffers_->bus_address(buffer * hsi::kMaxSynBytes), handle_of(buffer));
}

/// It is safe to drop a SYN here, because the peer retransmits it.
void IwarpEndpoints::on_syn(u64 buffer, u16 length) {
  const u64 offset = buffer * hsi::kMaxSynBytes;
  const ByteView frame = syn_buffers_->bytes().subspan(offset, std::min(length, hsi::kMaxSynBytes));
  const auto syn = hsi::parse_syn(frame);
  if (!syn || syn->path.destination_mac != mac_) return post_syn_buffer(buffer);
  const wire::TcpPath path = syn->path.reversed();
  const std::optional<u32> number = listener_for(path);
  if (!number) {
    syn_queue_.send({.cookie = handle_of(buffer),
                     .fragments = {{syn_buffers_->bus_address(offset), length}},
                     .num_of_bds = 1,
                     .tx_dest = ECORE_ROCE_LL2_TX_DEST_LB});
    return;
  }

  Listener& listener = listeners_.at(*number);
  if (listener.waiting < listener.settings.max_backlog && waiting_ < kMaxPendingEndpoints &&
      !tuples_.contains(tuple_of(path))) {
    Endpoint& endpoint = add(path, false, listener.settings.event_cb, listener.settings.cb_context);
    endpoint.listener = *number;
    ++listener.waiting;
    ++waiting_;
    slow_path_.post(
        hsi::RamrodId::kTcpOffload, endpoint.number, tcp_offload_data(endpoint, 0, frame),
        [this, failed = endpoint.number](Status) { finish(failed, StreamCause::kAborted); });
  }
  post_syn_buffer(buffer);
}

/// A listener on the exact address takes precedence over a wildcard listener. A wildcard listener
/// matches any VLAN unless it names one.
std::optional<u32> IwarpEndpoints::listener_for(const wire::TcpPath& outward) const {
  const bool ipv4 = wire::is_ipv4(outward.source);
  std::optional<u32> wildcard;
  for (const auto& [number, listener] : listeners_) {
    const ecore_iwarp_listen_in& in = listener.settings;
    if (in.port != outward.source_port || (in.ip_version == ECORE_TCP_IPV4) != ipv4) continue;
    const wire::Gid address = to_wire(in.ip_addr, ipv4);
    if (address == outward.source && in.vlan == outward.vlan) return number;
    if (address != to_wire(ecore_gid{}, ipv4)) continue;
    if (in.vlan == outward.vlan || (in.vlan == 0 && !wildcard)) wildcard = number;
  }
  return wildcard;
}

void IwarpEndpoints::on_event(hsi::StreamEvent event, u32 number, StreamCause cause) {
  using enum hsi::StreamEvent;
  if (event >= kCidCleaned) orphaned_frame_buffers_.erase(number);
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr) return;
  if (event == kQpInErrorState && endpoint->qp != nullptr)
    endpoint->qp->attributes.new_state = ECORE_ROCE_QP_STATE_ERR;
  if (event >= kCidCleaned) return finish(number, cause);
  if (endpoint->state == Endpoint::State::kFailing) return;

  if (event == kConnected) {
    wire::MpaFrame request = wire::mpa_request_for(endpoint->offer);
    request.private_data = std::move(endpoint->private_data);
    offload_mpa(*endpoint, hsi::RamrodId::kMpaOffload, hsi::MpaOffloadData::Then::kAwaitReply,
                request);
  } else if (event == kMpaFrameArrived) {
    auto frame = wire::parse_mpa_frame(endpoint->frame_buffer->bytes());
    if (!frame || frame->is_reply != endpoint->is_active || !is_understood(*frame, endpoint->offer))
      return abort_connection(*endpoint, ECORE_CONN_REFUSED);
    endpoint->peer_frame = std::move(*frame);
    endpoint->state = Endpoint::State::kAwaitingUser;
    endpoint->is_active ? on_reply(*endpoint) : on_request(*endpoint);
  } else if (event == kHandshakeComplete) {
    endpoint->state = Endpoint::State::kEstablished;
    ecore_rdma_modify_qp_in_params& attributes = endpoint->qp->attributes;
    attributes.new_state = std::max(attributes.new_state, ECORE_ROCE_QP_STATE_RTS);
    attributes.max_rd_atomic_req = endpoint->terms.ord;
    attributes.max_rd_atomic_resp = endpoint->terms.ird;
    notify_user(*endpoint,
                endpoint->is_active ? ECORE_IWARP_EVENT_ACTIVE_COMPLETE
                                    : ECORE_IWARP_EVENT_PASSIVE_COMPLETE,
                ECORE_SUCCESS);
  } else if (endpoint->state == Endpoint::State::kEstablished) {
    on_exception(*endpoint, cause);
  }
}

/// Raises MPA_REQUEST, which suggests the IRD and ORD that match the peer's request.
void IwarpEndpoints::on_request(Endpoint& endpoint) {
  const std::optional<wire::MpaDepths>& theirs = endpoint.peer_frame.depths;
  endpoint.terms.ord = theirs ? clamp_depth(theirs->ird) : hsi::kMaxIwarpReads;
  endpoint.terms.ird = theirs ? clamp_depth(theirs->ord) : hsi::kMaxIwarpReads;
  endpoint.is_known_to_user = true;
  notify_user(endpoint, ECORE_IWARP_EVENT_MPA_REQUEST, ECORE_SUCCESS);
}

void IwarpEndpoints::on_reply(Endpoint& endpoint) {
  if (endpoint.peer_frame.rejected) {
    endpoint.failure = ECORE_CONN_REFUSED;
    endpoint.state = Endpoint::State::kFailing;
    return offload_mpa(endpoint, hsi::RamrodId::kMpaOffload, hsi::MpaOffloadData::Then::kClose,
                       std::nullopt);
  }
  endpoint.terms = wire::conclude_mpa(endpoint.offer, endpoint.peer_frame, hsi::kMaxIwarpReads);
  const bool asks_user =
      endpoint.peer_frame.revision == 2 && endpoint.terms.failure == wire::StreamError::kNone;
  if (asks_user) return notify_user(endpoint, ECORE_IWARP_EVENT_ACTIVE_MPA_REPLY, ECORE_SUCCESS);
  send_rtr(endpoint.number);
}

void IwarpEndpoints::on_exception(Endpoint& endpoint, StreamCause cause) {
  ecore_roce_qp_state& state = endpoint.qp->attributes.new_state;
  if (cause != StreamCause::kPeerClosed && state != ECORE_ROCE_QP_STATE_ERR)
    state = ECORE_ROCE_QP_STATE_SQE;
  if (const auto type = event_for(cause))
    notify_user(endpoint, *type, cause == StreamCause::kReset ? ECORE_CONN_RESET : ECORE_SUCCESS);
}

void IwarpEndpoints::finish(u32 number, StreamCause cause) {
  auto entry = endpoints_.extract(number);
  if (!entry) return;
  Endpoint& endpoint = entry.mapped();
  leave_backlog(endpoint);
  tuples_.erase(tuple_of(endpoint.path));
  if (endpoint.qp != nullptr) endpoint.qp->stream = 0;
  if (endpoint.state == Endpoint::State::kEstablished) {
    notify_user(endpoint, ECORE_IWARP_EVENT_CLOSE,
                cause == StreamCause::kNone ? ECORE_SUCCESS : ECORE_CONN_RESET);
  } else if (endpoint.is_known_to_user) {
    notify_user(
        endpoint,
        endpoint.is_active ? ECORE_IWARP_EVENT_ACTIVE_COMPLETE : ECORE_IWARP_EVENT_PASSIVE_COMPLETE,
        endpoint.failure.value_or(setup_status_for(cause)));
  }
}

void IwarpEndpoints::notify_user(const Endpoint& endpoint, ecore_iwarp_event_type type,
                                 Status status) {
  if (endpoint.handler == nullptr) return;
  const wire::TcpPath& path = endpoint.path;
  const bool ipv4 = wire::is_ipv4(path.source);
  const std::vector<u8>& private_data = endpoint.peer_frame.private_data;
  ecore_iwarp_cm_info info{.ip_version = ipv4 ? ECORE_TCP_IPV4 : ECORE_TCP_IPV6,
                           .remote_port = path.destination_port,
                           .local_port = path.source_port,
                           .vlan = path.vlan,
                           .private_data = private_data.data(),
                           .private_data_len = static_cast<u16>(private_data.size()),
                           .ord = endpoint.terms.ord,
                           .ird = endpoint.terms.ird};
  // The initiator's user gets the peer's IRD and ORD, whether the peer accepts or rejects (RFC
  // 6581, 9.1).
  if (const auto& theirs = endpoint.peer_frame.depths; theirs && endpoint.is_active) {
    info.ord = reported_depth(theirs->ird, info.ord);
    info.ird = reported_depth(theirs->ord, info.ird);
  }
  std::ranges::copy(std::to_array(from_wire(path.destination, ipv4).dwords), info.remote_ip);
  std::ranges::copy(std::to_array(from_wire(path.source, ipv4).dwords), info.local_ip);
  std::ranges::copy(path.destination_mac, info.remote_mac_addr);
  ecore_iwarp_cm_event_params event{type, &info, handle_of(endpoint.number), status};
  endpoint.handler(endpoint.context, &event);
}

}  // namespace qedsim::ecore
