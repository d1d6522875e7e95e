#include "sim/workloads/halves/connector.h"

#include "sim/drivers/verbs/datagram_qp.h"

namespace qedsim::sim {
namespace {

/// The private data of a request and of its reply.
struct Introduction {
  u32 connection;
  u32 qp_number;  ///< A SIDR_REQ has no field for it.
  RemoteBuffers buffers;

  static Introduction of(const Connector::End& end) {
    return {end.connection, end.qp->endpoint().qp_number, end.buffers};
  }

  using H = Introduction;
  static constexpr auto kLayout =
      wire_layout(field<32>("connection", &H::connection), field<32>("qp_number", &H::qp_number),
                  nested("buffers", &H::buffers));
};

}  // namespace

Connector::Connector(Half& half, Method method, u16 port)
    : half_(half), method_(method), port_(port) {
  half.on<QpCreated>([this](const QpCreated& peer) { peer_qps_.emplace(peer.connection, peer); });
  half.on<Listening>([this](const Listening& peer) {
    peer_listeners_[peer.connection] = {peer.ip, peer.port};
  });
  half.on<ConnectEnded>([this](ConnectEnded) {
    if (--peers_connecting_ == 0) events_->cancel_wait();
  });
}

cm::PortSpace Connector::port_space() const {
  return method_ == Method::kCmLookUp ? cm::PortSpace::kDatagram : cm::PortSpace::kConnected;
}

void Connector::announce() {
  if (method_ != Method::kStatic) return listen();
  for (u32 position = 0; position < ends_.size(); ++position) {
    const Connection& end = ends_[position];
    if (end.peer) {
      half_.send(*end.peer, QpCreated{end.connection, end.qp->endpoint(), end.buffers});
    } else {
      by_peer_qp_[end.peer_qp.qp_number] = position;
    }
  }
}

void Connector::listen() {
  events_.emplace(*half_.adapter().cm);
  for (u32 position = 0; position < ends_.size(); ++position) {
    if (!ends_[position].is_active) unrequested_[ends_[position].connection] = position;
  }
  if (unrequested_.empty()) return;
  peers_connecting_ = unrequested_.size();
  listener_.emplace(*events_, port_space()).listen(port_, static_cast<u32>(unrequested_.size()));
  const auto [ip, port] = listener_->local();
  for (const auto& [connection, position] : unrequested_) {
    if (const auto peer = ends_[position].peer) half_.send(*peer, Listening{connection, ip, port});
  }
}

void Connector::connect(const Observer& observer) {
  if (method_ == Method::kStatic) {
    for (Connection& end : ends_) {
      if (end.peer) {
        const QpCreated peer = peer_qps_.extract(end.connection).mapped();
        end.peer_qp = peer.qp;
        end.peer_buffers = peer.buffers;
      }
      end.qp->connect(end.peer_qp, end.options);
    }
  } else if (!half_.attempt([&] { connect_by_cm(observer); })) {
    // No peer may be left waiting for this half's requests, or for its answers.
    for (Connection& end : ends_) {
      if (end.state < State::kConnected) move_to(end, State::kClosed);
    }
    listener_.reset();
  }
}

void Connector::connect_by_cm(const Observer& observer) {
  for (u32 position = 0; position < ends_.size(); ++position) {
    Connection& end = ends_[position];
    if (!end.is_active) continue;
    end.id = std::make_unique<cm::Id>(*events_, port_space());
    end.id->context = position;
    const verbs::PortAddress& foreign = end.peer_qp.port;
    if (!end.peer) half_.adapter().cm->resolver().learn(foreign.gid, foreign.mac);
    end.id->resolve(end.peer ? peer_listeners_.at(end.connection)
                             : cm::SocketAddress{foreign.gid, port_});
    move_to(end, State::kConnecting);
  }
  while ((connecting_ != 0 || (peers_connecting_ != 0 && !has_stopped_waiting_)) &&
         handle_next_event(observer)) {
  }
}

bool Connector::handle_next_event(const Observer& observer) {
  using enum cm::EventType;
  std::optional<cm::Event> event = events_->wait();
  if (!event || event->type == kTimewaitExit) return !half_.adapter().device->cpu().halted();
  if (event->type == kConnectRequest) {
    ends_.front().peer ? answer_request(*event) : answer_foreign_request(*event);
    return true;
  }
  const auto position = static_cast<u32>(event->id->context);
  Connection& end = ends_[position];
  if (end.state != State::kConnecting) {
    move_to(end, State::kClosed);
  } else if (event->type == kAddressResolved) {
    send_request(end);
  } else {
    event->type == kEstablished ? on_established(end, *event) : move_to(end, State::kClosed);
    observer(position, *event);
  }
  return true;
}

void Connector::send_request(Connection& end) {
  if (!end.peer) return end.id->connect(end.rc_qp(), {{}, end.options});
  const auto introduction = encode(Introduction::of(end));
  if (method_ == Method::kCmLookUp) return end.id->look_up(introduction);
  end.id->connect(end.rc_qp(), {introduction, end.options});
}

/// A request that this leaves in the event is rejected when the event is destroyed.
void Connector::answer_request(cm::Event& event) {
  const auto peer = decode<Introduction>(event.private_data);
  if (!peer || !unrequested_.contains(peer->connection)) return;
  const u32 position = unrequested_.extract(peer->connection).mapped();
  Connection& end = ends_[position];
  end.id = std::move(event.request);
  end.id->context = position;
  end.peer_buffers = peer->buffers;

  const Introduction own = Introduction::of(end);
  if (method_ == Method::kCmLookUp) {
    end.qp->connect({end.id->peer_port(), peer->qp_number}, end.options);
    return end.id->answer({own.qp_number, verbs::DatagramOptions{}.queue_key}, encode(own));
  }
  move_to(end, State::kConnecting);
  end.id->accept(end.rc_qp(), {encode(own), end.options});
}

/// The peer's requests take our QPs in turn.
void Connector::answer_foreign_request(cm::Event& event) {
  if (unrequested_.empty() || event.request->peer().ip != ends_.front().peer_qp.port.gid) return;
  const u32 position = unrequested_.extract(unrequested_.begin()).mapped();
  --peers_connecting_;
  Connection& end = ends_[position];
  end.id = std::move(event.request);
  end.id->context = position;
  by_peer_qp_[end.id->terms()->peer.qp_number] = position;
  move_to(end, State::kConnecting);
  end.id->accept(end.rc_qp(), {{}, end.options});
}

void Connector::on_established(Connection& end, const cm::Event& event) {
  if (end.is_active && end.peer) {
    end.peer_buffers = decode_whole<Introduction>(event.private_data).buffers;
  }
  if (method_ != Method::kCmLookUp) return move_to(end, State::kConnected);
  // A look-up leaves no connection to end.
  move_to(end, State::kClosed);
  end.qp->connect({end.id->peer_port(), event.service.qp_number}, end.options);
}

void Connector::move_to(Connection& end, State state) {
  const State old = std::exchange(end.state, state);
  if (old == State::kConnecting) --connecting_;
  if (state == State::kConnecting) ++connecting_;
  if (!end.is_active) return;
  if (old == State::kConnected) --active_and_connected_;
  if (state == State::kConnected) ++active_and_connected_;
  if (end.peer && old < State::kConnected && state >= State::kConnected)
    half_.send(*end.peer, ConnectEnded{});
}

std::optional<u32> Connector::position_of(u32 peer_qp) const {
  const auto found = by_peer_qp_.find(peer_qp);
  return found != by_peer_qp_.end() ? std::optional(found->second) : std::nullopt;
}

u32 Connector::mtu_of(u32 position) const {
  const Connection& end = ends_[position];
  return end.id && end.id->terms() ? end.id->terms()->options.mtu : end.options.mtu;
}

void Connector::stop_waiting() {
  has_stopped_waiting_ = true;
  if (events_) events_->cancel_wait();
}

void Connector::on_event(std::function<void()> notice) {
  if (events_) events_->on_event(std::move(notice));
}

bool Connector::has_closed(u32 position) {
  if (!events_) return false;
  while (const std::optional<cm::Event> event = events_->poll()) {
    if (event->type == cm::EventType::kDisconnected)
      move_to(ends_[event->id->context], State::kClosed);
  }
  return ends_[position].state == State::kClosed;
}

void Connector::disconnect() {
  listener_.reset();
  for (Connection& end : ends_) {
    if (end.is_active && end.state == State::kConnected) end.id->disconnect();
  }
  while (active_and_connected_ != 0 && handle_next_event([](u32, const cm::Event&) {})) {
  }
}

void Connector::close() {
  ends_.clear();
  listener_.reset();
  events_.reset();
}

}  // namespace qedsim::sim
