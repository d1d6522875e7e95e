// The part of IwarpEndpoints that implements the API's calls.
#include <bit>

#include "firmware/ecore/gid.h"
#include "firmware/ecore/hwfn.h"

namespace qedsim::ecore {
namespace {

/// The vendor's default for a device with two ports.
constexpr u32 kDefaultTcpWindow = 200_KiB;
constexpr u16 kDefaultOutOfOrderBuffers = 1024;

/// Copies the private data. Returns nothing if it is too long for an MPA frame of that revision.
std::optional<std::vector<u8>> private_data_in(const void* data, u16 length, u8 revision) {
  const u32 room = wire::kMaxMpaPrivateData - (revision == 1 ? 0 : kSizeOf<wire::MpaDepths>);
  if (length > room || (data == nullptr && length != 0)) return std::nullopt;
  const ByteView bytes(static_cast<const u8*>(data), length);
  return std::vector(bytes.begin(), bytes.end());
}

constexpr bool are_valid_depths(u8 ord, u8 ird) {
  return ord <= hsi::kMaxIwarpReads && ird <= hsi::kMaxIwarpReads;
}

/// The least shift that makes the window fit TCP's field of 16 bits.
u8 window_scale_of(u32 window) { return static_cast<u8>(std::bit_width(window >> 16)); }

template <class Data>
std::vector<u8> iwarp_bytes_of(const Data& data) {
  const auto bytes = encode(data);
  return {bytes.begin(), bytes.end()};
}

}  // namespace

IwarpEndpoints::IwarpEndpoints(const platform::Host& host, SlowPathQueue& slow_path,
                               const ecore_rdma_start_in_params& params, const u16& ethernet_mtu)
    : host_(host),
      slow_path_(slow_path),
      params_(params.iwarp),
      mac_(std::to_array(params.mac_addr)),
      ethernet_mtu_(ethernet_mtu),
      syn_buffers_(host.memory.allocate_contiguous(kSynBuffers * hsi::kMaxSynBytes, "SYN buffers")),
      syn_queue_(host, kSynQueue,
                 {.rx_buffer_size = hsi::kMaxSynBytes,
                  .rx_num_desc = kSynBuffers,
                  .tx_num_desc = kSynBuffers,
                  .cbs = {this,
                          [](void* self, const ecore_ll2_comp_rx_data* data) {
                            static_cast<IwarpEndpoints*>(self)->on_syn(number_in(data->cookie),
                                                                       data->length);
                          },
                          [](void* self, void* cookie) {
                            static_cast<IwarpEndpoints*>(self)->post_syn_buffer(number_in(cookie));
                          }}},
                 hsi::Ll2Kind::kSyns) {}

bool IwarpEndpoints::are_valid_params(const ecore_rdma_start_in_params& start) {
  const ecore_roce_params& roce = start.roce;
  if (roce.dcqcn_params.notification_point != 0 || roce.dcqcn_params.reaction_point != 0 ||
      (roce.ll2_handle != 0 && roce.ll2_handle < hsi::kLl2Queues)) {
    return false;
  }
  const ecore_iwarp_params& params = start.iwarp;
  constexpr u8 kFlags = ECORE_IWARP_TS_EN | ECORE_IWARP_DA_EN | ECORE_IWARP_MARKERS_EN;
  const u32 window = params.rcv_wnd_size;
  return value_of(params.mpa_rev) <= ECORE_MPA_REV2 && (params.flags & ~kFlags) == 0 &&
         params.mpa_rtr <= wire::kAnyRtr &&
         (window == 0 || (window >= hsi::kMinTcpWindow && window <= hsi::kMaxTcpWindow));
}

Status IwarpEndpoints::start() {
  const Status status = syn_queue_.establish(slow_path_);
  for (u64 buffer = 0; buffer < kSynBuffers; ++buffer) post_syn_buffer(buffer);
  return status;
}

std::vector<u32> IwarpEndpoints::listeners() const {
  std::vector<u32> numbers;
  for (const auto& [number, listener] : listeners_) numbers.push_back(number);
  return numbers;
}

Status IwarpEndpoints::connect(const ecore_iwarp_connect_in& in, u32& endpoint) {
  constexpr u16 kDynamicPorts = 0xc000;
  const ecore_iwarp_cm_info& info = in.cm_info;
  auto private_data = private_data_in(info.private_data, info.private_data_len,
                                      params_.mpa_rev == ECORE_MPA_REV1 ? 1 : 2);
  if (in.event_cb == nullptr || !can_connect(*in.qp) || !private_data ||
      !are_valid_depths(info.ord, info.ird) || value_of(info.ip_version) > ECORE_TCP_IPV6 ||
      info.remote_port == 0 || info.vlan > 0xfff || (in.mss != 0 && in.mss < hsi::kMinIwarpMss)) {
    return ECORE_INVAL;
  }
  const wire::MacAddress mac_in_cm_info = std::to_array(info.remote_mac_addr);
  if (mac_in_cm_info != wire::MacAddress{} && mac_in_cm_info != std::to_array(in.remote_mac_addr))
    return ECORE_INVAL;
  // The port has one MAC address, so it would never receive replies to another.
  const wire::MacAddress local_mac = std::to_array(in.local_mac_addr);
  if (local_mac != mac_ && local_mac != wire::MacAddress{}) return ECORE_NOTIMPL;
  const bool ipv4 = info.ip_version == ECORE_TCP_IPV4;
  const wire::TcpPath path{
      mac_,
      std::to_array(in.remote_mac_addr),
      info.vlan,
      to_wire(info.local_ip, ipv4),
      to_wire(info.remote_ip, ipv4),
      info.local_port != 0 ? info.local_port : static_cast<u16>(kDynamicPorts | last_number_),
      info.remote_port,
      in.qp->attributes.traffic_class_tos};
  if (tuples_.contains(tuple_of(path))) return ECORE_EXISTS;

  Endpoint& added = add(path, true, in.event_cb, in.cb_context);
  added.offer.ird = added.terms.ird = info.ird;
  added.offer.ord = added.terms.ord = info.ord;
  added.private_data = std::move(*private_data);
  added.qp = in.qp;
  const u32 number = endpoint = in.qp->stream = added.number;
  added.is_known_to_user = true;
  const Status status =
      slow_path_
          .call(hsi::RamrodId::kTcpOffload, added.cid, encode(tcp_offload_data(added, in.mss)))
          .status;
  if (Endpoint* failed = find(number); failed != nullptr && status != ECORE_SUCCESS) {
    failed->handler = nullptr;
    status == ECORE_TIMEOUT ? orphan(number) : finish(number);
  }
  return status;
}

Status IwarpEndpoints::listen(const ecore_iwarp_listen_in& in, u32& listener) {
  if (in.event_cb == nullptr || in.max_backlog == 0 || in.port == 0 || in.vlan > 0xfff ||
      value_of(in.ip_version) > ECORE_TCP_IPV6) {
    return ECORE_INVAL;
  }
  const bool ipv4 = in.ip_version == ECORE_TCP_IPV4;
  for (const auto& [number, other] : listeners_) {
    const ecore_iwarp_listen_in& taken = other.settings;
    if (taken.port == in.port && taken.ip_version == in.ip_version && taken.vlan == in.vlan &&
        to_wire(taken.ip_addr, ipv4) == to_wire(in.ip_addr, ipv4)) {
      return ECORE_EXISTS;
    }
  }
  listeners_[listener = ++last_number_] = {in};
  return ECORE_SUCCESS;
}

Status IwarpEndpoints::stop_listening(u32 listener) {
  if (!listeners_.contains(listener)) return ECORE_INVAL;
  for (auto& [number, endpoint] : endpoints_) {
    if (endpoint.listener != listener) continue;
    endpoint.handler = nullptr;
    abort_connection(endpoint, ECORE_ABORTED);
  }
  listeners_.erase(listener);
  return ECORE_SUCCESS;
}

Status IwarpEndpoints::accept(u32 number, const ecore_iwarp_accept_in& in) {
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr || endpoint->is_active ||
      endpoint->state != Endpoint::State::kAwaitingUser || !can_connect(*in.qp) ||
      !are_valid_depths(in.ord, in.ird)) {
    return ECORE_INVAL;
  }
  endpoint->offer.ird = in.ird;
  endpoint->offer.ord = in.ord;
  auto [reply, terms] = wire::answer_mpa_request(endpoint->offer, endpoint->peer_frame);
  auto private_data = private_data_in(in.private_data, in.private_data_len, reply.revision);
  if (!private_data) return ECORE_INVAL;
  reply.private_data = std::move(*private_data);

  leave_backlog(*endpoint);
  endpoint->context = in.cb_context;
  endpoint->terms = terms;
  endpoint->qp = in.qp;
  in.qp->stream = number;
  endpoint->state = Endpoint::State::kStarting;
  offload_mpa(*endpoint, reply);
  return ECORE_SUCCESS;
}

Status IwarpEndpoints::reject(u32 number, const ecore_iwarp_reject_in& in) {
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr || endpoint->is_active ||
      endpoint->state != Endpoint::State::kAwaitingUser) {
    return ECORE_INVAL;
  }
  // The reject call has no IRD or ORD, so the reply carries the values that the MPA_REQUEST event
  // suggested.
  endpoint->offer.ird = endpoint->terms.ird;
  endpoint->offer.ord = endpoint->terms.ord;
  wire::MpaFrame reply = wire::answer_mpa_request(endpoint->offer, endpoint->peer_frame).reply;
  auto private_data = private_data_in(in.private_data, in.private_data_len, reply.revision);
  if (!private_data) return ECORE_INVAL;
  reply.private_data = std::move(*private_data);
  reply.rejected = true;

  leave_backlog(*endpoint);
  endpoint->context = in.cb_context;
  endpoint->failure = ECORE_CONN_REFUSED;
  endpoint->state = Endpoint::State::kFailing;
  offload_mpa(*endpoint, reply);
  return ECORE_SUCCESS;
}

Status IwarpEndpoints::send_rtr(u32 number) {
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr || !endpoint->is_active ||
      endpoint->state != Endpoint::State::kAwaitingUser) {
    return ECORE_INVAL;
  }
  endpoint->state = Endpoint::State::kStarting;
  slow_path_.post(hsi::RamrodId::kMpaSendRtr, endpoint->cid, {}, [this, number](Status status) {
    if (Endpoint* failed = find(number)) abort_connection(*failed, status);
  });
  return ECORE_SUCCESS;
}

Status IwarpEndpoints::abort(u32 number) {
  Endpoint* endpoint = find(number);
  if (endpoint == nullptr) return ECORE_INVAL;
  abort_connection(*endpoint, ECORE_ABORTED);
  return ECORE_SUCCESS;
}

void IwarpEndpoints::abort_handshake_of(const ecore_rdma_qp& qp) {
  Endpoint* endpoint = find(qp.stream);
  if (endpoint != nullptr && endpoint->state < Endpoint::State::kFailing)
    abort_connection(*endpoint, ECORE_ABORTED);
}

void IwarpEndpoints::finish_connection_of(const ecore_rdma_qp& qp) { orphan(qp.stream); }

void IwarpEndpoints::orphan(u32 number) {
  if (Endpoint* endpoint = find(number)) orphaned_buffers_[number] = std::move(endpoint->buffer);
  finish(number);
}

IwarpEndpoints::Endpoint* IwarpEndpoints::find(u32 number) {
  const auto found = endpoints_.find(number);
  return found != endpoints_.end() ? &found->second : nullptr;
}

IwarpEndpoints::Endpoint& IwarpEndpoints::add(const wire::TcpPath& path, bool is_active,
                                              iwarp_event_handler handler, void* context) {
  const u32 number = ++last_number_;
  Endpoint& endpoint = endpoints_[number] = {number, is_active, path, handler, context};
  endpoint.offer = {.revision = static_cast<u8>(params_.mpa_rev == ECORE_MPA_REV1 ? 1 : 2),
                    .crc = params_.crc_needed != 0,
                    .markers = (params_.flags & ECORE_IWARP_MARKERS_EN) != 0,
                    .peer_to_peer = params_.mpa_peer2peer != 0,
                    .rtr_types = params_.mpa_rtr};
  endpoint.buffer = host_.memory.allocate_contiguous(kBufferBytes, "MPA private data");
  tuples_.insert(tuple_of(path));
  return endpoint;
}

u32 IwarpEndpoints::receive_window() const {
  return params_.rcv_wnd_size != 0 ? params_.rcv_wnd_size : kDefaultTcpWindow;
}

hsi::ConnectionReports IwarpEndpoints::reports_of(const Endpoint& endpoint) {
  return {{endpoint.buffer->bus_address(0), kIncomingBytes},
          endpoint.buffer->bus_address(kOutputOffset),
          endpoint.number};
}

hsi::TcpOffloadData IwarpEndpoints::tcp_offload_data(const Endpoint& endpoint, u16 mss) const {
  const u16 most =
      std::min(wire::tcp_mss_for(ethernet_mtu_, endpoint.path.source), hsi::kMaxIwarpMss);
  hsi::TcpOffloadData data{
      .tcp = hsi::TcpAddresses::of(endpoint.path),
      .mss = mss != 0 ? std::min(mss, most) : most,
      .window_scale = window_scale_of(receive_window()),
      .side = endpoint.is_active ? hsi::TcpSide::kActive : hsi::TcpSide::kPassive,
      .x_receive_window = receive_window(),
      .x_out_of_order_buffers =
          params_.ooo_num_rx_bufs != 0 ? params_.ooo_num_rx_bufs : kDefaultOutOfOrderBuffers,
      .x_reports_every_end = true,
      .reports = reports_of(endpoint),
      .mode = hsi::MpaMode{endpoint.offer.revision}};
  data.tcp.timestamps = (params_.flags & ECORE_IWARP_TS_EN) != 0;
  data.tcp.delayed_ack = (params_.flags & ECORE_IWARP_DA_EN) != 0;
  return data;
}

void IwarpEndpoints::offload_mpa(Endpoint& endpoint, const wire::MpaFrame& frame) {
  const std::vector<u8> whole = wire::build_mpa_frame(frame);
  const ByteView outgoing = ByteView(whole).subspan(kSizeOf<wire::MpaHeader>);
  std::ranges::copy(outgoing, endpoint.buffer->bytes().begin() + kOutgoingOffset);
  const u32 tcp_cid = endpoint.cid;
  hsi::MpaOffloadData data{
      .crc = endpoint.offer.crc,
      .rejects = frame.rejected,
      .x_markers = endpoint.offer.markers,
      .x_sets_traffic_class = true,
      .ird = endpoint.terms.ird,
      .ord = endpoint.terms.ord,
      .outgoing = {endpoint.buffer->bus_address(kOutgoingOffset),
                   static_cast<u16>(outgoing.size())},
      .tcp_cid = tcp_cid,
      .mode = frame.depths ? hsi::MpaMode::kEnhanced : hsi::MpaMode::kBasic,
      .side = endpoint.is_active ? hsi::TcpSide::kActive : hsi::TcpSide::kPassive,
      .rtr_types = frame.depths ? wire::rtr_types_in(*frame.depths) : u8{0},
      .reports = reports_of(endpoint),
      .receive_window = static_cast<u16>(receive_window() >> window_scale_of(receive_window()))};
  if (const ecore_rdma_qp* qp = endpoint.qp) {
    endpoint.cid = qp->icid;
    data.x_traffic_class = qp->attributes.traffic_class_tos;
    data.shared_queue_address = qp->created_with.rq_pbl_ptr - hsi::kIwarpReceivePblOffset;
    data.statistics_queue = qp->created_with.stats_queue;
  }
  slow_path_.post(hsi::RamrodId::kMpaOffload, endpoint.cid, iwarp_bytes_of(data),
                  [this, number = endpoint.number, tcp_cid](Status status) {
                    if (Endpoint* failed = find(number)) {
                      failed->cid = tcp_cid;
                      abort_connection(*failed, status);
                    } else if (orphaned_buffers_.contains(number)) {
                      abort_on_device(number, tcp_cid);
                    }
                  });
}

void IwarpEndpoints::abort_connection(Endpoint& endpoint, Status status) {
  leave_backlog(endpoint);
  if (endpoint.state != Endpoint::State::kEstablished) endpoint.state = Endpoint::State::kFailing;
  if (!endpoint.failure) endpoint.failure = status;
  abort_on_device(endpoint.number, endpoint.cid);
}

/// If the firmware refuses every attempt, the endpoint is ended on the host, so that the user still
/// gets the connection's last event.
void IwarpEndpoints::abort_on_device(u32 number, u32 cid, u32 attempts) {
  slow_path_.post(hsi::RamrodId::kAbortTcpOffload, cid, {}, [this, number, cid, attempts](Status) {
    // A QP's cid may name a newer connection once this endpoint has ended.
    const bool may_repeat = find(number) != nullptr || cid >= kTcpCidBase;
    attempts > 1 && may_repeat ? abort_on_device(number, cid, attempts - 1) : orphan(number);
  });
}

void IwarpEndpoints::leave_backlog(Endpoint& endpoint) {
  if (endpoint.listener == 0) return;
  --listeners_.at(std::exchange(endpoint.listener, 0)).waiting;
  --waiting_;
}

bool IwarpEndpoints::can_connect(const ecore_rdma_qp& qp) {
  return qp.stream == 0 && qp.attributes.new_state <= ECORE_ROCE_QP_STATE_RTS;
}

IwarpEndpoints::Tuple IwarpEndpoints::tuple_of(const wire::TcpPath& path) {
  return {path.source, path.destination, path.source_port, path.destination_port};
}

}  // namespace qedsim::ecore
