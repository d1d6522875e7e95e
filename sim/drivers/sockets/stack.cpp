#include "sim/drivers/sockets/stack.h"

namespace qedsim::sockets {

using transport::TcpState;

void Stack::start() {
  resolver_.start();
  if (port_ != nullptr) return;
  port_ = &device_.ethernet_port();
  port_->listen([this](ByteView frame) { on_frame(frame); });
  cpu().spawn([this] { run(); });
}

u16 Stack::free_port(const Address& peer) {
  for (u32 tried = 0; tried < kFreePorts; ++tried) {
    const auto port = static_cast<u16>(kFirstFreePort +
                                       (device_.address().boot_id + ports_tried_++) % kFreePorts);
    if (!listeners_.contains(port) && !connections_.contains({port, peer})) return port;
  }
  throw verbs::Error("no TCP port is free");
}

void Stack::listen(const std::shared_ptr<ListenQueue>& queue) {
  if (queue->port == 0) queue->port = free_port({});
  if (!listeners_.emplace(queue->port, queue).second) {
    throw verbs::Error(fmt::format("TCP port {} is in use", queue->port));
  }
}

void Stack::stop_listening(ListenQueue& queue) {
  listeners_.erase(queue.port);
  std::deque<std::shared_ptr<Endpoint>> unwanted = std::exchange(queue.ready, {});
  for (const Address& peer : queue.handshakes)
    unwanted.push_back(connections_.at({queue.port, peer}));
  for (const auto& endpoint : unwanted) {
    endpoint->tcp->abort();
    serve(endpoint);
  }
  cpu().wake_all(queue.changed);
}

transport::TcpSettings Stack::settings_for(const Options& options) const {
  transport::TcpSettings settings = params_.settings();
  settings.mss = wire::tcp_mss_for(device_.ethernet_mtu(), device_.address().ip());
  settings.receive_window = options.receive_window.value_or(settings.receive_window);
  settings.smc_r = options.smc_r;
  return settings;
}

void Stack::connect(const std::shared_ptr<Endpoint>& endpoint) {
  endpoint->port = free_port(endpoint->peer);
  connections_[{endpoint->port, endpoint->peer}] = endpoint;
  resolver_.search(endpoint->peer.ip, [this, endpoint](const std::optional<wire::MacAddress>& mac) {
    if (endpoint->ending) return;
    if (mac) {
      const verbs::PortAddress& own = device_.address();
      const wire::TcpPath path{own.mac,           *mac,           own.vlan,           own.ip(),
                               endpoint->peer.ip, endpoint->port, endpoint->peer.port};
      endpoint->tcp.emplace(settings_for(endpoint->options), path,
                            params_.initial_sequence_for(path, cpu().now()), tcp_counters_);
    } else {
      endpoint->ending = Status::kUnreachable;
    }
    serve(endpoint);
  });
}

void Stack::serve(const std::shared_ptr<Endpoint>& endpoint) {
  if (cpu().halted()) return;
  auto& tcp = endpoint->tcp;
  while (tcp && tcp->has_output()) port_->send(tcp->take_output(cpu().now()));

  const bool is_over = tcp ? tcp->state() == TcpState::kClosed : endpoint->ending.has_value();
  if (endpoint->awaited_by && (is_over || tcp->has_connected())) end_handshake(endpoint);
  if (is_over) {
    set_timer(*endpoint, kForever);
    // A later connection may have the same addresses by now.
    const auto entry = connections_.find({endpoint->port, endpoint->peer});
    if (entry != connections_.end() && entry->second == endpoint) connections_.erase(entry);
  } else if (tcp && tcp->next_deadline() < endpoint->timer) {
    set_timer(*endpoint, tcp->next_deadline());
    cpu().wake_all(work_);
  }
  cpu().wake_all(endpoint->changed);
  // The callback is copied, because it may close the socket.
  if (const auto notice = endpoint->notice) notice();
}

void Stack::end_handshake(const std::shared_ptr<Endpoint>& endpoint) {
  const auto queue = std::exchange(endpoint->awaited_by, nullptr);
  queue->handshakes.erase(endpoint->peer);
  if (!endpoint->tcp->has_connected()) return;
  queue->ready.push_back(endpoint);
  cpu().wake_all(queue->changed);
}

void Stack::set_timer(Endpoint& endpoint, Time deadline) {
  const Key key{endpoint.port, endpoint.peer};
  timers_.erase({std::exchange(endpoint.timer, deadline), key});
  if (deadline != kForever) timers_.emplace(deadline, key);
}

void Stack::on_frame(ByteView frame) {
  const auto link = wire::parse_link_layer(frame);
  const auto network = link ? wire::parse_network_layer(*link) : std::nullopt;
  if (!network || !wire::is_tcp(*network) || network->destination != device_.address().ip()) return;
  arrivals_.push_back(Buffer::copy_of(frame));
  cpu().wake_all(work_);
}

void Stack::run() {
  while (!cpu().halted()) {
    const Time deadline = timers_.empty() ? kForever : timers_.begin()->first;
    if (deadline <= cpu().now()) {
      const std::shared_ptr<Endpoint> endpoint = connections_.at(timers_.begin()->second);
      set_timer(*endpoint, kForever);
      endpoint->tcp->expire(cpu().now());
      serve(endpoint);
    } else if (!arrivals_.empty()) {
      cpu().spend(*params_.processing);
      if (!cpu().halted()) receive(arrivals_.front());
      arrivals_.pop_front();
    } else {
      std::ignore = cpu().wait(work_, deadline);
    }
  }
}

void Stack::receive(const wire::Frame& frame) {
  const wire::LinkLayer link = *wire::parse_link_layer(frame.bytes());
  const wire::NetworkLayer network = *wire::parse_network_layer(link);
  const auto segment = wire::parse_tcp(network.payload);
  if (!segment || !network.checksum_ok || !wire::transport_checksum_ok(network)) {
    return ++malformed_;
  }
  if (may_log(LogLevel::kDebug)) {
    log(LogLevel::kDebug, "from {}: {}{}", wire::to_string(network.source),
        name_of(segment->type()), wire::describe_tcp(*segment));
  }
  const wire::TcpHeader& header = segment->header;
  const auto entry =
      connections_.find({header.destination_port, {network.source, header.source_port}});
  if (entry == connections_.end()) {
    return receive_stray(wire::tcp_path_of(link, network, header).reversed(), *segment);
  }
  const std::shared_ptr<Endpoint> endpoint = entry->second;
  if (!endpoint->tcp) return;
  endpoint->tcp->receive(*segment, frame, cpu().now());
  serve(endpoint);
}

void Stack::receive_stray(const wire::TcpPath& back, const wire::TcpSegment& segment) {
  if (wire::is_multicast(back.destination_mac) || back.source_mac != device_.address().mac) return;
  const auto listener = listeners_.find(back.source_port);
  if (listener == listeners_.end() || segment.header.ack) {
    if (const auto reset = wire::tcp_reset_for(segment)) {
      ++tcp_counters_.segments_sent;
      ++tcp_counters_.resets_sent;
      port_->send(wire::build_tcp(back, {*reset}));
    }
    return;
  }
  if (segment.type() != wire::TcpType::kTcpSyn) return;
  ListenQueue& queue = *listener->second;
  if (queue.handshakes.size() + queue.ready.size() >= queue.backlog) return ++backlog_drops_;

  const auto endpoint = std::make_shared<Endpoint>(
      Endpoint{*this, queue.options, queue.port, {back.destination, back.destination_port}});
  endpoint->tcp.emplace(settings_for(queue.options), back,
                        params_.initial_sequence_for(back, cpu().now()), tcp_counters_, segment,
                        cpu().now());
  endpoint->awaited_by = listener->second;
  queue.handshakes.insert(endpoint->peer);
  connections_[{endpoint->port, endpoint->peer}] = endpoint;
  serve(endpoint);
}

}  // namespace qedsim::sockets
