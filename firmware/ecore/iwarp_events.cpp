// The part of IwarpEndpoints that handles incoming SYNs and the device's events.
#include "firmware/ecore/gid.h"
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

using hsi::IwarpCode;

struct Syn {
  wire::TcpPath path;
  ByteView segment;
};

/// Returns nothing unless the frame holds a SYN without an ACK.
std::optional<Syn> parse_syn(ByteView frame) {
  const auto link = wire::parse_link_layer(frame);
  const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
  const auto segment =
      network && wire::is_tcp(*network) ? wire::parse_tcp(network->payload) : std::nullopt;
  if (!segment || segment->type() != wire::TcpType::kTcpSyn) return std::nullopt;
  return Syn{wire::tcp_path_of(*link, *network, segment->header), network->payload};
}

std::optional<ecore_iwarp_event_type> event_for(IwarpCode code) {
  switch (code) {
    case IwarpCode::kLlpClosed:
    case IwarpCode::kLlpReset: return ECORE_IWARP_EVENT_DISCONNECT;
    case IwarpCode::kLlpTimeout: return ECORE_IWARP_EVENT_LLP_TIMEOUT;
    case IwarpCode::kIrqFull: return ECORE_IWARP_EVENT_IRQ_FULL;
    case IwarpCode::kRqEmpty: return ECORE_IWARP_EVENT_RQ_EMPTY;
    case IwarpCode::kRemoteProtectionError: return ECORE_IWARP_EVENT_REMOTE_PROTECTION_ERROR;
    case IwarpCode::kRemoteOperationError: return ECORE_IWARP_EVENT_REMOTE_OPERATION_ERROR;
    case IwarpCode::kLocalAccessError: return ECORE_IWARP_EVENT_LOCAL_ACCESS_ERROR;
    case IwarpCode::kLocalCatastrophic: return ECORE_IWARP_EVENT_QP_CATASTROPHIC;
    case IwarpCode::kCqOverflow: return ECORE_IWARP_EVENT_CQ_OVERFLOW;
    case IwarpCode::kTerminateReceived: return ECORE_IWARP_EVENT_TERMINATE_RECEIVED;
    default: return std::nullopt;
  }
}

Status setup_status_for(IwarpCode code) {
  switch (code) {
    case IwarpCode::kTcpTimeout:
    case IwarpCode::kMpaTimeout: return ECORE_TIMEOUT;
    case IwarpCode::kTcpReset:
    case IwarpCode::kMpaReset: return ECORE_CONN_RESET;
    case IwarpCode::kMpaLocalError: return ECORE_ABORTED;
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

}  // namespace

void IwarpEndpoints::post_syn_buffer(u64 buffer) {
  syn_queue_.post_buffer(syn_buffers_->bus_address(buffer * hsi::kMaxSynBytes), handle_of(buffer));
}

/// It is safe to drop a SYN here, because the peer retransmits it.
void IwarpEndpoints::on_syn(u64 buffer, u16 length) {
  const u64 offset = buffer * hsi::kMaxSynBytes;
  const ByteView frame = syn_buffers_->bytes().subspan(offset, std::min(length, hsi::kMaxSynBytes));
  const auto syn = parse_syn(frame);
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
  if (listener.waiting >= listener.settings.max_backlog || waiting_ >= kMaxPendingEndpoints ||
      tuples_.contains(tuple_of(path))) {
    return post_syn_buffer(buffer);
  }
  Endpoint& endpoint = add(path, false, listener.settings.event_cb, listener.settings.cb_context);
  endpoint.listener = *number;
  ++listener.waiting;
  ++waiting_;
  // The firmware reads the SYN from its buffer, which is therefore kept until the answer.
  hsi::TcpOffloadData data = tcp_offload_data(endpoint, 0);
  data.syn_bytes = static_cast<u16>(syn->segment.size());
  data.syn_address =
      syn_buffers_->bus_address(offset + static_cast<u64>(syn->segment.data() - frame.data()));
  const auto bytes = encode(data);
  slow_path_.post(
      hsi::RamrodId::kTcpOffload, endpoint.cid, {bytes.begin(), bytes.end()},
      [this, buffer, failed = endpoint.number](Status) {
        post_syn_buffer(buffer);
        finish(failed);
      },
      [this, buffer] { post_syn_buffer(buffer); });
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

void IwarpEndpoints::on_event(hsi::IwarpEvent event, IwarpCode code, u32 number) {
  using enum hsi::IwarpEvent;
  const bool is_last = hsi::ends_connection(event, code);
  if (is_last) orphaned_buffers_.erase(number);
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr) return;
  if (endpoint->is_active && (event == kEnhancedMpaReplyArrived || event == kMpaHandshakeComplete))
    read_peer_frame(*endpoint);
  if (is_last) {
    const bool qp_has_failed = event == kQpInErrorState || output_of(*endpoint).x_qp_has_failed;
    if (qp_has_failed && endpoint->qp != nullptr)
      endpoint->qp->attributes.new_state = ECORE_ROCE_QP_STATE_ERR;
    return finish(number, code);
  }
  if (endpoint->state == Endpoint::State::kFailing) return;

  if (event == kConnectComplete && endpoint->is_active) {
    wire::MpaFrame request = wire::mpa_request_for(endpoint->offer);
    request.private_data = std::move(endpoint->private_data);
    offload_mpa(*endpoint, request);
  } else if (event == kConnectComplete) {
    on_request(*endpoint);
  } else if (event == kEnhancedMpaReplyArrived) {
    endpoint->state = Endpoint::State::kAwaitingUser;
    notify_user(*endpoint, ECORE_IWARP_EVENT_ACTIVE_MPA_REPLY, ECORE_SUCCESS);
  } else if (event == kMpaHandshakeComplete) {
    on_established(*endpoint);
  } else {
    on_exception(*endpoint, code);
  }
}

hsi::ConnectionOutput IwarpEndpoints::output_of(const Endpoint& endpoint) {
  return decode_whole<hsi::ConnectionOutput>(endpoint.buffer->bytes().subspan(kOutputOffset));
}

void IwarpEndpoints::read_peer_frame(Endpoint& endpoint) {
  const hsi::ConnectionOutput output = output_of(endpoint);
  ByteView bytes = endpoint.buffer->bytes().first(std::min(output.incoming_bytes, kIncomingBytes));
  wire::MpaFrame& frame = endpoint.peer_frame;
  frame.revision = endpoint.is_active ? endpoint.offer.revision : output.mode_or_rtr;
  if (wire::MpaDepths depths{}; frame.revision == 2 && take(bytes, depths)) frame.depths = depths;
  frame.private_data.assign(bytes.begin(), bytes.end());
  // The firmware knows the endpoint's IRD and ORD only once MPA_OFFLOAD has joined it to the QP.
  if (endpoint.is_active && frame.depths) {
    endpoint.terms.ird = output.x_ird;
    endpoint.terms.ord = output.x_ord;
  }
}

/// Raises MPA_REQUEST, which suggests the IRD and ORD that match the peer's request.
void IwarpEndpoints::on_request(Endpoint& endpoint) {
  read_peer_frame(endpoint);
  endpoint.state = Endpoint::State::kAwaitingUser;
  const std::optional<wire::MpaDepths>& theirs = endpoint.peer_frame.depths;
  endpoint.terms.ord = theirs ? clamp_depth(theirs->ird) : hsi::kMaxIwarpReads;
  endpoint.terms.ird = theirs ? clamp_depth(theirs->ord) : hsi::kMaxIwarpReads;
  endpoint.is_known_to_user = true;
  notify_user(endpoint, ECORE_IWARP_EVENT_MPA_REQUEST, ECORE_SUCCESS);
}

void IwarpEndpoints::on_established(Endpoint& endpoint) {
  endpoint.state = Endpoint::State::kEstablished;
  ecore_rdma_modify_qp_in_params& attributes = endpoint.qp->attributes;
  attributes.new_state = std::max(attributes.new_state, ECORE_ROCE_QP_STATE_RTS);
  attributes.max_rd_atomic_req = endpoint.terms.ord;
  attributes.max_rd_atomic_resp = endpoint.terms.ird;
  notify_user(
      endpoint,
      endpoint.is_active ? ECORE_IWARP_EVENT_ACTIVE_COMPLETE : ECORE_IWARP_EVENT_PASSIVE_COMPLETE,
      ECORE_SUCCESS);
}

void IwarpEndpoints::on_exception(Endpoint& endpoint, IwarpCode code) {
  ecore_roce_qp_state& state = endpoint.qp->attributes.new_state;
  if (code != IwarpCode::kLlpClosed && state != ECORE_ROCE_QP_STATE_ERR)
    state = ECORE_ROCE_QP_STATE_SQE;
  if (const auto type = event_for(code))
    notify_user(endpoint, *type, code == IwarpCode::kLlpReset ? ECORE_CONN_RESET : ECORE_SUCCESS);
}

void IwarpEndpoints::finish(u32 number, IwarpCode code) {
  auto entry = endpoints_.extract(number);
  if (!entry) return;
  Endpoint& endpoint = entry.mapped();
  leave_backlog(endpoint);
  tuples_.erase(tuple_of(endpoint.path));
  if (endpoint.qp != nullptr) endpoint.qp->stream = 0;
  if (endpoint.state == Endpoint::State::kEstablished) {
    notify_user(endpoint, ECORE_IWARP_EVENT_CLOSE,
                code == IwarpCode::kGoodClose ? ECORE_SUCCESS : ECORE_CONN_RESET);
  } else if (endpoint.is_known_to_user) {
    notify_user(
        endpoint,
        endpoint.is_active ? ECORE_IWARP_EVENT_ACTIVE_COMPLETE : ECORE_IWARP_EVENT_PASSIVE_COMPLETE,
        endpoint.failure.value_or(setup_status_for(code)));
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
