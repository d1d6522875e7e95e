#include "sim/drivers/smc/socket.h"

#include <list>

#include "sim/drivers/smc/handshake.h"

namespace qedsim::smc {
namespace {

/// A thread copies at most this much at a time, so that the NIC can transfer in parallel.
constexpr u32 kLongestCopy = 32 * 1024;

sockets::Options tcp_options_of(const Node& node) {
  return {.smc_r = *node.params.support != Support::kNone};
}

/// Returns the error that ends both reads and writes regardless of buffered data, or else kOk.
Status common_status_of(const Session& session) {
  if (session.node.cpu().halted()) return Status::kHalted;
  if (session.is_closed) return Status::kClosed;
  return session.connection->stream.is_aborted() ? Status::kReset : Status::kOk;
}

Status read_status_of(const Session& session) {
  const Connection& connection = *session.connection;
  const Status common = common_status_of(session);
  if (common != Status::kOk || connection.stream.readable() != 0) return common;
  if (connection.stream.peer_is_done_writing()) return Status::kEndOfStream;
  return connection.is_detached ? Status::kLinksLost : Status::kOk;
}

Status write_status_of(const Session& session) {
  const Connection& connection = *session.connection;
  if (const Status common = common_status_of(session); common != Status::kOk) return common;
  if (connection.stream.is_shut_down()) return Status::kClosed;
  if (connection.stream.peer_has_closed()) return Status::kReset;
  return connection.is_detached ? Status::kLinksLost : Status::kOk;
}

/// Waits until there is data or room at `place` in `ring`, and charges the time to copy up to
/// `wanted` bytes. Returns the bytes to copy, or an empty span if the status is no longer kOk.
ByteSpan await_part(Session& session, Status (*status)(const Session&),
                    u32 (Stream::*available)() const, u64 (Stream::*place)() const, ByteSpan ring,
                    std::size_t wanted) {
  const Stream& stream = session.connection->stream;
  platform::Cpu& cpu = session.node.cpu();
  const auto part = [&] {
    const ByteSpan rest = ring.subspan((stream.*place)() % ring.size());
    return rest.first(
        std::min<std::size_t>({rest.size(), (stream.*available)(), wanted, kLongestCopy}));
  };
  std::ignore = cpu.wait_until(session.connection->changed,
                               [&] { return status(session) != Status::kOk || !part().empty(); });
  if (status(session) != Status::kOk) return {};
  wanted = part().size();
  cpu.spend(session.node.params.copy_rate->time_for(wanted));
  return status(session) == Status::kOk ? part() : ByteSpan();
}

/// If the peer's handshake fails after this end's has succeeded, a TCP reset is the only sign of
/// it.
void watch_for_reset(Session& session) {
  if (!session.connection) return;
  session.tcp.on_change([&session] {
    Stream& stream = session.connection->stream;
    if (session.tcp.status() != sockets::Status::kReset || stream.peer_has_closed()) return;
    stream.abort();
    session.node.cpu().wake_all(session.connection->changed);
    session.group->schedule(session.connection);
  });
}

}  // namespace

Status status_of(sockets::Status status) {
  switch (status) {
    case sockets::Status::kOk: return Status::kOk;
    case sockets::Status::kEndOfStream: return Status::kEndOfStream;
    case sockets::Status::kTimeout: return Status::kHandshakeTimeout;
    case sockets::Status::kHalted: return Status::kHalted;
    case sockets::Status::kUnreachable: return Status::kUnreachable;
    case sockets::Status::kRefused: return Status::kRefused;
    case sockets::Status::kReset: return Status::kReset;
    case sockets::Status::kRetryExceeded: return Status::kRetryExceeded;
    case sockets::Status::kClosed: break;
  }
  return Status::kClosed;
}

Socket::Socket(Node& node, const Options& options)
    : session_(std::make_shared<Session>(
          Session{node, options, sockets::Socket(node.tcp, tcp_options_of(node))})) {}

Status Socket::connect(const sockets::Address& peer) {
  const std::shared_ptr<Session> session = session_;
  const Status status = status_of(session->tcp.connect(peer, session->node.cpu().now() + kClcWait));
  if (status != Status::kOk) return status;
  Handshake::as_client(*session);
  if (session->is_closed) {
    Socket(session).abort();
    return Status::kClosed;
  }
  watch_for_reset(*session);
  return session->status;
}

Transfer Socket::read(ByteSpan out) {
  const std::shared_ptr<Session> session = session_;
  if (session->status != Status::kOk || out.empty()) return {session->status, 0};
  if (!session->connection) {
    const auto [status, bytes] = session->tcp.read(out);
    return {status_of(status), bytes};
  }
  Stream& stream = session->connection->stream;
  const ByteSpan part = await_part(*session, read_status_of, &Stream::readable, &Stream::consumed,
                                   session->connection->buffers->rmb->bytes(), out.size());
  if (part.empty()) return {read_status_of(*session), 0};
  copy_bytes(part, out.begin());
  stream.consume(static_cast<u32>(part.size()));
  if (stream.has_transmission()) session->group->schedule(session->connection);
  return {Status::kOk, part.size()};
}

Transfer Socket::read_all(ByteSpan out) {
  Transfer whole{Status::kOk, 0};
  while (whole.status == Status::kOk && whole.bytes < out.size()) {
    const auto [status, bytes] = read(out.subspan(whole.bytes));
    whole = {status, whole.bytes + bytes};
  }
  return whole;
}

Transfer Socket::write(ByteView bytes, bool is_urgent) {
  const std::shared_ptr<Session> session = session_;
  if (session->status != Status::kOk) return {session->status, 0};
  if (!session->connection) {
    const auto [status, written] = session->tcp.write(bytes);
    return {status_of(status), written};
  }
  Stream& stream = session->connection->stream;
  for (std::size_t done = 0; done < bytes.size();) {
    const ByteSpan part =
        await_part(*session, write_status_of, &Stream::writable, &Stream::written,
                   session->connection->buffers->outgoing->bytes(), bytes.size() - done);
    if (part.empty()) return {write_status_of(*session), done};
    copy_bytes(bytes.subspan(done, part.size()), part.begin());
    stream.wrote(static_cast<u32>(part.size()));
    done += part.size();
    if (is_urgent && done == bytes.size()) stream.mark_urgent();
    session->group->schedule(session->connection);
  }
  return {Status::kOk, bytes.size()};
}

bool Socket::has_urgent_data() const {
  return session_->connection && session_->connection->stream.has_urgent_data();
}

void Socket::shutdown() {
  if (session_->status != Status::kOk) return;
  if (!session_->connection) return session_->tcp.shutdown();
  session_->connection->stream.shutdown();
  session_->node.cpu().wake_all(session_->connection->changed);
  session_->group->schedule(session_->connection);
}

void Socket::end(bool aborts) {
  if (!session_) return;
  Session& session = *session_;
  // During a handshake, only a reset keeps the peer from waiting for a link that will not come up.
  if (!session.is_closed && session.status != Status::kOk) aborts = true;
  session.is_closed = true;
  session.status = Status::kClosed;
  session.wake_handshake();
  if (!session.connection) return aborts ? session.tcp.abort() : session.tcp.close();

  session.tcp.close();
  Stream& stream = session.connection->stream;
  if (stream.is_closed()) return;
  aborts ? stream.abort() : stream.close();
  session.node.cpu().wake_all(session.connection->changed);
  session.group->schedule(session.connection);
}

const std::string& Socket::fallback_reason() const { return session_->fallback_reason; }

u32 Socket::failovers() const { return session_->connection ? session_->connection->failovers : 0; }

struct Listener::Queue {
  Queue(Node& host, u16 port) : node(host), tcp(host.tcp, port, tcp_options_of(host)) {}

  Node& node;
  sockets::Listener tcp;
  bool is_closed = false;
  std::list<std::shared_ptr<Session>> in_handshake;
  std::deque<std::shared_ptr<Session>> ready;
  platform::WaitQueue changed;
};

Listener::Listener(Node& node, u16 port, const Options& options)
    : queue_(std::make_shared<Queue>(node, port)) {
  node.cpu().spawn([queue = queue_, options] {
    while (std::optional<sockets::Socket> tcp = queue->tcp.accept()) {
      const auto session =
          std::make_shared<Session>(Session{queue->node, options, std::move(*tcp)});
      const auto place = queue->in_handshake.insert(queue->in_handshake.end(), session);
      queue->node.cpu().spawn([queue, session, place] {
        run_handshake(queue, session);
        queue->in_handshake.erase(place);
      });
    }
  });
}

void Listener::run_handshake(const std::shared_ptr<Queue>& queue,
                             const std::shared_ptr<Session>& session) {
  if (!session->is_closed) Handshake::as_server(*session);
  if (queue->is_closed || session->status != Status::kOk) return Socket(session).abort();
  watch_for_reset(*session);
  queue->ready.push_back(session);
  queue->node.cpu().wake_all(queue->changed);
}

std::optional<Socket> Listener::accept() {
  const std::shared_ptr<Queue> queue = queue_;
  std::ignore = queue->node.cpu().wait_until(
      queue->changed, [&] { return !queue->ready.empty() || queue->is_closed; });
  if (queue->ready.empty()) return std::nullopt;
  Socket socket(queue->ready.front());
  queue->ready.pop_front();
  return socket;
}

void Listener::close() {
  queue_->is_closed = true;
  queue_->tcp.close();
  for (const auto& session : queue_->in_handshake) Socket(session).abort();
  for (const auto& session : std::exchange(queue_->ready, {})) Socket(session).abort();
  queue_->node.cpu().wake_all(queue_->changed);
}

}  // namespace qedsim::smc
