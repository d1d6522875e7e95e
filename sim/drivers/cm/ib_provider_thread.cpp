// IbProvider's thread, which turns received messages and timeouts into events on the ids.
#include "sim/drivers/cm/ib_provider.h"
#include "sim/drivers/cm/qp_terms.h"

namespace qedsim::cm {
namespace {

ByteView private_data_of(const wire::CmMad& mad) {
  return std::visit([](const auto& message) { return ByteView(message.private_data); },
                    mad.message);
}

Event event_with(EventType type, ByteView private_data) {
  return {.type = type, .private_data = {private_data.begin(), private_data.end()}};
}

bool takes(Transports transports, const wire::CmReq& req) {
  return transports == Transports::kAny ||
         transports == (req.is_xrc() ? Transports::kXrc : Transports::kRc);
}

Event ending_of(const IbCm::Notice& notice) {
  using enum IbCm::NoticeType;
  Event event =
      event_with(notice.type == kTimedOut ? EventType::kUnreachable : EventType::kDisconnected,
                 notice.cause ? private_data_of(*notice.cause) : ByteView());
  event.message = notice.cause;
  if (notice.type == kRejected) {
    event.type = EventType::kRejected;
    event.reason = std::get<wire::CmRej>(notice.cause->message).known_reason();
  } else if (notice.type == kLookedUp) {
    const auto& rep = std::get<wire::CmSidrRep>(notice.cause->message);
    event.type =
        rep.status == wire::SidrStatus::kOk ? EventType::kEstablished : EventType::kUnreachable;
    event.service = {rep.service_qp, rep.qkey};
  }
  return event;
}

}  // namespace

void IbProvider::run() {
  const auto act = [this](const auto& work) { act_on(work); };
  while (!cpu_.halted()) {
    // Received messages are handled before timeouts. Otherwise a busy host would retransmit
    // messages whose answers have already arrived.
    if (const auto output = protocol_.take_output()) {
      std::visit(act, *output);
    } else if (!arrivals_.empty()) {
      act(arrivals_.front());
      arrivals_.pop_front();
    } else if (protocol_.next_deadline() <= cpu_.now()) {
      protocol_.expire(cpu_.now());
    } else {
      std::ignore = cpu_.wait(work_, protocol_.next_deadline());
    }
  }
}

void IbProvider::on_mad(const IbCm::Peer& from, ByteView payload) {
  const auto mad = wire::parse_cm(payload);
  if (!mad) return ++malformed_;
  const std::string_view type = name_of(mad->type());
  if (gate_.ignores({{&type, 1}, mad->is_reply(), mad->transaction})) return;
  arrivals_.push_back({from, *mad});
  wake();
}

void IbProvider::act_on(const Arrival& arrival) {
  cpu_.spend(*params_.processing);
  if (owner_.may_log(LogLevel::kDebug)) {
    owner_.log(LogLevel::kDebug, "from {}: {}", wire::to_string(arrival.from.gid),
               wire::describe_cm(arrival.mad));
  }
  protocol_.receive(arrival.from, arrival.mad, cpu_.now());
}

void IbProvider::act_on(const IbCm::Send& send) {
  if (owner_.may_log(LogLevel::kDebug)) {
    owner_.log(LogLevel::kDebug, "to {}: {}", wire::to_string(send.to.gid),
               wire::describe_cm(send.mad));
  }
  if (send.mad.type() == wire::CmType::kCmRej) ++rejects_;
  port_->send(send.to, wire::build_cm(send.mad));
}

void IbProvider::act_on(const IbCm::Notice& notice) {
  using enum IbCm::NoticeType;
  using State = Connection::State;
  if (notice.type == kRequest) return on_request(notice);
  const auto session = sessions_.find(notice.id);
  if (session == sessions_.end()) return;
  const std::shared_ptr<Connection> connection = session->second.connection;
  const Connection::Lock lock(cpu_, *connection);
  if (cpu_.halted()) return;

  if (notice.type == kReply) {
    if (connection->state == State::kConnecting) on_reply(*connection, *notice.cause);
  } else if (notice.type == kEstablished) {
    if (connection->state != State::kAccepted) return;
    connection->state = State::kEstablished;
    connection->report({EventType::kEstablished});
  } else if (notice.type == kTimewaitExit) {
    if (connection->has_used_qp) connection->report({EventType::kTimewaitExit});
  } else if (connection->state != State::kClosed) {
    on_ending(*connection, notice);
  }
}

void IbProvider::on_request(const IbCm::Notice& notice) {
  const wire::CmMad& mad = *notice.cause;
  const auto* req = std::get_if<wire::CmReq>(&mad.message);
  const u64 service =
      req != nullptr ? req->service_id : std::get<wire::CmSidrReq>(mad.message).service_id;
  Connection* listener = listener_for(service);
  ByteView private_data = private_data_of(mad);
  wire::IpCmHeader header{};
  take(private_data, header);
  const std::optional<wire::Ece> ece = answer_ece(own_ece_, *params_.ece.policy, mad.ece());

  const auto refuse = [&](wire::RejectReason reason) {
    protocol_.reject(notice.id, reason, {}, cpu_.now());
  };
  if (!listeners_.contains(service)) return refuse(wire::RejectReason::kInvalidServiceId);
  if (listener == nullptr || !header.is_for(device_.address().gid))
    return refuse(wire::RejectReason::kConsumer);
  if (listener->follows_linux) protocol_.follow_linux(notice.id);
  if (req != nullptr && !takes(listener->transports, *req)) {
    return refuse(listener->follows_linux ? wire::RejectReason::kConsumer
                                          : wire::RejectReason::kInvalidTransportType);
  }
  if (!ece) return refuse(wire::RejectReason::kVendorOptionNotSupported);
  if (listener->room == 0U) return protocol_.drop(notice.id);

  auto [id, connection] = listener->make_request();
  connection->handle = notice.id;
  connection->peer = {notice.peer.gid, header.source_port};
  connection->peer_port = device_.address();
  connection->peer_port.mac = notice.peer.mac;
  connection->peer_port.gid = notice.peer.gid;
  sessions_[notice.id] = {
      connection, *ece, {}, req != nullptr ? std::optional(*req) : std::nullopt};
  Event event = event_with(EventType::kConnectRequest, private_data);
  event.request = std::move(id);
  event.message = mad;
  event.ece = if_supported(mad.ece());
  if (req != nullptr) {
    sessions_[notice.id].extensions = device_.extensions().agree(
        notice.peer.gid, req->local_qp, EceOptions::of(ece->options).extensions);
    event.peer_outbound_reads = req->initiator_depth;
    event.peer_inbound_reads = req->responder_resources;
    connection->terms = {{connection->peer_port, req->local_qp, req->starting_psn},
                         settle({}, *req)};
  }
  listener->report(std::move(event));
}

Connection* IbProvider::listener_for(u64 service_id) const {
  const auto [first, last] = listeners_.equal_range(service_id);
  const auto found = std::find_if(first, last, [&](const auto& entry) {
    return entry.second->binding.serves(device_.address().gid);
  });
  return found != last ? found->second.get() : nullptr;
}

void IbProvider::on_reply(Connection& connection, const wire::CmMad& mad) {
  Session& session = sessions_.at(*connection.handle);
  const auto& rep = std::get<wire::CmRep>(mad.message);
  const std::optional<EceOptions> agreed = conclude_ece(session.ece, mad.ece());
  const bool is_ours = agreed && session.ece.vendor_id == own_ece_.vendor_id;
  session.extensions = device_.extensions().agree(
      connection.peer_port.gid, rep.local_qp, is_ours ? agreed->extensions : wire::Extensions{});
  if (session.options) {
    const std::optional<verbs::ConnectOptions> options = settle(*session.options, rep);
    if (!agreed) return reject_and_fail(connection, wire::RejectReason::kVendorOptionNotSupported);
    if (!options) {
      return reject_and_fail(connection, wire::RejectReason::kInsufficientResponderResources);
    }
    connection.agreed = *agreed;
    if (!start_qp(connection, rep.local_qp, rep.starting_psn, *options)) return;
  }
  connection.has_used_qp = true;
  const bool is_ready = connection.qp != nullptr;
  connection.state = Connection::State::kResponded;
  if (is_ready) establish(connection);
  Event event = event_with(is_ready ? EventType::kEstablished : EventType::kConnectResponse,
                           rep.private_data);
  event.peer_outbound_reads = rep.initiator_depth;
  event.peer_inbound_reads = rep.responder_resources;
  event.message = mad;
  // librdmacm refuses an answer to an offer that it has not made itself.
  const bool host_offered = connection.ece && connection.ece->vendor_id != session.ece.vendor_id;
  event.ece = host_offered ? wire::Ece{} : if_supported(mad.ece());
  connection.report(std::move(event));
}

void IbProvider::on_ending(Connection& connection, const IbCm::Notice& notice) {
  Event event = ending_of(notice);
  const bool awaits_drep = connection.follows_linux && connection.state != IdState::kClosing &&
                           notice.cause && notice.cause->type() == wire::CmType::kCmDreq;
  if (std::exchange(connection.state, awaits_drep ? IdState::kPeerClosed : IdState::kClosed) ==
      IdState::kClosing) {
    event.type = EventType::kDisconnected;
  }
  if (notice.type == IbCm::NoticeType::kLookedUp) {
    connection.agreed = conclude_ece(own_ece_, notice.cause->ece()).value_or(EceOptions{});
  }
  stop_qp(connection);
  connection.report(std::move(event));
}

}  // namespace qedsim::cm
