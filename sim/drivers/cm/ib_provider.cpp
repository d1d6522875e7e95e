// IbProvider's handling of user calls. Received messages are handled in ib_provider_thread.cpp.
#include "sim/drivers/cm/ib_provider.h"

#include "hal/base/random.h"
#include "sim/drivers/cm/qp_terms.h"

namespace qedsim::cm {
namespace {

IbCm::Settings settings_for(const verbs::Device& device, const CmParams& params) {
  // The GUID is the EUI-64 of the MAC address.
  const wire::Gid link_local = wire::link_local_gid(device.address().mac);
  u64 guid = 0;
  for (const u8 byte : ByteView(link_local).last(sizeof(u64))) guid = guid << 8 | byte;
  return {.gid = device.address().gid,
          .ca_guid = guid,
          .largest_mtu = device.path_mtu(),
          .response_timeout = wire::cm_time_code(*params.response_timeout),
          .retries = static_cast<u8>(*params.retries),
          .first_id = static_cast<u32>(Random::mix(guid) + device.address().boot_id)};
}

u64 service_at(PortSpace space, u16 port) {
  // Linux's RDMA_PS_IB takes the number of "any local network".
  constexpr std::array<u8, 3> kProtocols{wire::kProtocolTcp, wire::kProtocolUdp, 63};
  return wire::ip_service_id(kProtocols.at(static_cast<std::size_t>(space)), port);
}

void require_fit(ByteView private_data, std::size_t room) {
  if (private_data.size() <= room) return;
  throw verbs::Error(fmt::format("{} bytes of private data, where the message has room for {}",
                                 private_data.size(), room));
}

void put_private_data(ByteSpan field, ByteView private_data) {
  require_fit(private_data, field.size());
  std::ranges::copy(private_data, field.begin());
}

/// Writes the IP CM header, and returns the rest of the field, for the user's private data.
ByteSpan put_ip_header(ByteSpan field, const Connection& connection) {
  return encode_into(field, wire::IpCmHeader::between(connection.local.ip, connection.local.port,
                                                      connection.peer.ip));
}

wire::CmMad mad_with(const wire::CmMessage& message, wire::Ece ece) {
  wire::CmMad mad{.message = message};
  mad.set_ece(ece);
  return mad;
}

wire::CmReq addressed(wire::CmReq req, const Connection& connection, ByteView private_data) {
  req.service_id = service_at(connection.space, connection.peer.port);
  put_private_data(put_ip_header(req.private_data, connection), private_data);
  return req;
}

/// Removes the ECE options that the host supports but the user has turned off.
wire::Ece narrowed(wire::Ece ece, const verbs::ConnectOptions& options) {
  const wire::Extensions extensions = EceOptions::of(ece.options).extensions;
  ece.options &= EceOptions{options.ecn_capable, options.allow_flush, extensions}.bits();
  return ece;
}

/// A program knows nothing of qedsim's extensions, so those that are in `host` go into its ECE.
wire::Ece with_extensions(wire::Ece program, wire::Ece host) {
  const u32 bits = EceOptions{.extensions = EceOptions::of(host.options).extensions}.bits();
  if (bits == 0 || (program.vendor_id != 0 && program.vendor_id != host.vendor_id)) return program;
  return {host.vendor_id, program.options | bits};
}

}  // namespace

IbProvider::IbProvider(Component& owner, verbs::Device& device, const CmParams& params,
                       bool has_dcqcn, const verbs::MessageGate& gate)
    : owner_(owner),
      device_(device),
      cpu_(device.cpu()),
      params_(params),
      gate_(gate),
      protocol_(owner, settings_for(device, params)) {
  if (const EceParams& ece = params.ece; *ece.vendor_id != 0) {
    const EceOptions options{has_dcqcn && *ece.dcqcn, *ece.flush, device.extensions().setup().own};
    own_ece_ = {*ece.vendor_id, options.bits()};
  }
  // When a run is halted, threads end in the order in which they were created. This thread may be
  // using a user's QP, so it is created before any user's thread.
  cpu_.spawn([this] { run(); });
}

void IbProvider::start() {
  port_.emplace(device_);
  try {
    // Opening this port is the only later step of the manager's start that can fail. It is done
    // here, so that QP1 can be destroyed if it does.
    device_.ethernet_port();
  } catch (const verbs::Error&) {
    port_.reset();
    throw;
  }
  cpu_.spawn([this] {
    port_->receive_all([this](const IbCm::Peer& from, ByteView payload) { on_mad(from, payload); });
  });
}

void IbProvider::listen(const std::shared_ptr<Connection>& listener, u32 backlog) {
  const u64 service = service_at(listener->space, listener->local.port);
  listeners_.emplace(service, listener);
  protocol_.listen(service, backlog);
}

void IbProvider::connect(const std::shared_ptr<Connection>& connection, verbs::QueuePair& qp,
                         const ConnectParams& params) {
  const u32 mtu = params.qp.mtu;
  if (!std::has_single_bit(mtu) || mtu < hsi::kMinPathMtu || mtu > device_.path_mtu()) {
    throw verbs::Error(fmt::format("the port cannot carry a path MTU of {}", mtu));
  }
  wire::CmReq req = request_for(qp.endpoint(), connection->peer.ip, params.qp);
  req.srq = qp.uses_srq();
  const wire::Ece offer = narrowed(own_ece_, params.qp);
  const wire::CmMad mad = mad_with(addressed(req, *connection, params.private_data), offer);
  connection->qp = params.user_moves_qp ? nullptr : &qp;
  begin(connection, mad, {connection, offer, params.qp});
}

void IbProvider::accept(Connection& connection, verbs::QueuePair& qp, const ConnectParams& params) {
  const Session& session = sessions_.at(*connection.handle);
  const wire::CmReq& req = *session.request;
  const verbs::ConnectOptions options = settle(params.qp, req);
  wire::CmRep rep = reply_for(qp.endpoint(), params.qp, options);
  rep.srq = qp.uses_srq();
  put_private_data(rep.private_data, params.private_data);
  const wire::Ece ece = narrowed(session.ece, params.qp);

  connection.qp = params.user_moves_qp ? nullptr : &qp;
  connection.agreed = EceOptions::of(ece.options);
  if (!start_qp(connection, req.local_qp, req.starting_psn, options)) return;
  connection.state = Connection::State::kAccepted;
  reply(connection, mad_with(rep, ece));
}

void IbProvider::send_req(const std::shared_ptr<Connection>& connection, wire::CmReq req,
                          ByteView private_data) {
  const wire::Ece offer =
      with_extensions(if_supported(connection->ece.value_or(wire::Ece{})), own_ece_);
  begin(connection, mad_with(addressed(req, *connection, private_data), offer), {connection, offer},
        req.primary.traffic_class);
}

void IbProvider::send_rep(Connection& connection, wire::CmRep rep, ByteView private_data) {
  put_private_data(rep.private_data, private_data);
  connection.has_used_qp = true;
  connection.state = Connection::State::kAccepted;
  const wire::Ece answer = if_supported(connection.ece.value_or(wire::Ece{}));
  reply(connection, mad_with(rep, with_extensions(answer, sessions_.at(*connection.handle).ece)));
}

void IbProvider::establish(Connection& connection) {
  if (connection.state == Connection::State::kAccepted) {
    protocol_.assume_established(*connection.handle);
  } else {
    connection.state = Connection::State::kEstablished;
    protocol_.confirm(*connection.handle);
  }
  wake();
}

void IbProvider::look_up(const std::shared_ptr<Connection>& connection, ByteView private_data) {
  wire::CmSidrReq req{.pkey = wire::kDefaultPartitionKey,
                      .service_id = service_at(connection->space, connection->peer.port)};
  put_private_data(put_ip_header(req.private_data, *connection), private_data);
  begin(connection, {.message = req}, {connection, own_ece_});
}

void IbProvider::answer(Connection& connection, const DatagramService& service,
                        ByteView private_data) {
  wire::CmSidrRep rep{.service_qp = service.qp_number, .qkey = service.qkey};
  put_private_data(rep.private_data, private_data);
  connection.state = Connection::State::kClosed;
  // A SIDR_REQ has no room for an ECE offer, so the SIDR_REP lists all that this end supports.
  reply(connection, mad_with(rep, if_supported(connection.ece.value_or(own_ece_))));
}

void IbProvider::reject(Connection& connection, ByteView private_data, wire::RejectReason reason) {
  require_fit(private_data, connection.space != PortSpace::kDatagram
                                ? sizeof(wire::CmRej::private_data)
                                : sizeof(wire::CmSidrRep::private_data));
  connection.state = Connection::State::kClosed;
  protocol_.reject(*connection.handle, reason, private_data, cpu_.now());
  wake();
  stop_qp(connection);
}

void IbProvider::disconnect(Connection& connection) {
  connection.state = Connection::State::kClosing;
  stop_qp(connection);
  protocol_.close(*connection.handle, cpu_.now());
  wake();
}

void IbProvider::release(Connection& connection) {
  if (connection.state == Connection::State::kListening) {
    const u64 service = service_at(connection.space, connection.local.port);
    std::erase_if(listeners_, [&](const auto& entry) { return entry.second.get() == &connection; });
    if (!listeners_.contains(service)) protocol_.stop_listening(service);
  } else if (connection.handle) {
    connection.state = Connection::State::kClosing;
    stop_qp(connection);
    protocol_.abandon(*connection.handle, cpu_.now());
    wake();
    sessions_.erase(*connection.handle);
  }
}

void IbProvider::begin(const std::shared_ptr<Connection>& connection, const wire::CmMad& mad,
                       Session session, u8 traffic_class) {
  connection->state = Connection::State::kConnecting;
  connection->handle = protocol_.request(
      {connection->peer_port.mac, connection->peer_port.gid, traffic_class}, mad, cpu_.now());
  if (connection->follows_linux) protocol_.follow_linux(*connection->handle);
  sessions_[*connection->handle] = std::move(session);
  wake();
}

void IbProvider::reply(Connection& connection, const wire::CmMad& mad) {
  protocol_.reply(*connection.handle, mad, cpu_.now());
  wake();
}

/// Moves the QP to RTS, unless the user does that. If that fails, it rejects the peer, reports
/// kConnectError and returns false.
bool IbProvider::start_qp(Connection& connection, u32 peer_qp, u32 peer_psn,
                          verbs::ConnectOptions options) {
  options.ecn_capable = connection.agreed.dcqcn;
  options.allow_flush = connection.agreed.flush;
  connection.terms = {{connection.peer_port, peer_qp, peer_psn}, options};
  try {
    if (connection.qp != nullptr) connection.qp->connect(connection.terms->peer, options);
  } catch (const verbs::Error& error) {
    if (cpu_.halted()) return false;
    owner_.log(LogLevel::kError, "{}", error.what());
    reject_and_fail(connection, wire::RejectReason::kNoResources);
    return false;
  }
  connection.has_used_qp = true;
  if (connection.agreed.dcqcn) ++ece_dcqcn_;
  if (connection.agreed.flush) ++ece_flush_;
  return true;
}

void IbProvider::stop_qp(Connection& connection) {
  verbs::QueuePair* qp = std::exchange(connection.qp, nullptr);
  if (qp == nullptr || cpu_.halted()) return;
  try {
    qp->disconnect();
  } catch (const verbs::Error& error) {
    // The connection ends despite the error, and the peer must still be notified.
    if (!cpu_.halted()) owner_.log(LogLevel::kError, "{}", error.what());
  }
}

void IbProvider::reject_and_fail(Connection& connection, wire::RejectReason reason) {
  connection.state = Connection::State::kClosed;
  protocol_.reject(*connection.handle, reason, {}, cpu_.now());
  wake();
  stop_qp(connection);
  connection.report({.type = EventType::kConnectError, .reason = reason});
}

}  // namespace qedsim::cm
