#include "sim/drivers/rpc/over_tcp.h"

namespace qedsim::rpc {
namespace {

struct RecordMark {
  bool is_last;
  u32 length;

  static constexpr auto kLayout =
      wire_layout(field<1>("last", &RecordMark::is_last), field<31>("length", &RecordMark::length));
};

constexpr u64 kLongestRecord = 64_KiB;

sockets::Status write_record(sockets::Socket& socket, ByteView record, Time deadline) {
  const auto mark = encode(RecordMark{true, static_cast<u32>(record.size())});
  std::vector<u8> bytes(mark.begin(), mark.end());
  bytes.insert(bytes.end(), record.begin(), record.end());
  return socket.write(bytes, deadline).status;
}

/// Reads one record. If it is too long, this aborts the connection and returns nothing.
std::optional<sockets::Status> read_record(sockets::Socket& socket, std::vector<u8>& record,
                                           Time deadline) {
  record.clear();
  for (RecordMark mark{}; !mark.is_last;) {
    Bytes<kSizeOf<RecordMark>> bytes{};
    sockets::Status status = socket.read_all(bytes, deadline).status;
    if (status != sockets::Status::kOk) return status;
    mark = decode_whole<RecordMark>(bytes);
    if (record.size() + mark.length > kLongestRecord) {
      socket.abort();
      return std::nullopt;
    }
    record.resize(record.size() + mark.length);
    status = socket.read_all(ByteSpan(record).last(mark.length), deadline).status;
    if (status != sockets::Status::kOk) return status;
  }
  return sockets::Status::kOk;
}

void answer_calls(sockets::Socket& socket, Dispatcher& dispatcher) {
  std::vector<u8> call;
  while (read_record(socket, call, kForever) == sockets::Status::kOk) {
    const auto reply = dispatcher.dispatch(socket.peer().ip, call).reply;
    if (reply && write_record(socket, reply->bytes, kForever) != sockets::Status::kOk) return;
  }
}

}  // namespace

TcpClient::TcpClient(Node& node, sockets::Stack& stack, const sockets::Address& server,
                     Time timeout, const SysCredential& user)
    : Caller(node.next_first_xid(), user),
      cpu_(node.cpu()),
      server_(server),
      timeout_(timeout),
      socket_(stack) {
  require(socket_.connect(server, cpu_.now() + timeout));
}

Reply TcpClient::await(u32 xid) {
  const Time deadline = cpu_.now() + timeout_;
  require(write_record(socket_, calls_.extract(xid).mapped().bytes, deadline));
  Reply reply;
  do {
    const std::optional<sockets::Status> status = read_record(socket_, reply.message, deadline);
    if (!status) {
      throw Error(
          "bad_reply",
          fmt::format("{} TCP port {} announces a record of over {} bytes; is it an RPC server?",
                      wire::to_string(server_.ip), server_.port, kLongestRecord));
    }
    require(*status);
  } while (xdr::Reader(reply.message).read<u32>() != xid);
  reply.finished = cpu_.now();
  return reply;
}

void TcpClient::require(sockets::Status status) {
  if (status == sockets::Status::kOk) return;
  socket_.abort();
  const std::string_view cause = status == sockets::Status::kTimeout       ? "no_reply"
                                 : status == sockets::Status::kEndOfStream ? "disconnected"
                                                                           : name_of(status);
  throw Error(cause, fmt::format("no reply has come from {} TCP port {}",
                                 wire::to_string(server_.ip), server_.port));
}

TcpServer::TcpServer(platform::Cpu& cpu, sockets::Stack& stack, u16 port)
    : state_(std::make_shared<State>(stack, port)) {
  cpu.spawn([&cpu, state = state_] {
    while (auto accepted = state->listener.accept()) {
      const auto socket = state->connections.insert(state->connections.end(), std::move(*accepted));
      cpu.spawn([state, socket] {
        answer_calls(*socket, state->dispatcher);
        state->connections.erase(socket);
      });
    }
  });
}

TcpServer::~TcpServer() {
  state_->listener.close();
  for (sockets::Socket& socket : state_->connections) socket.close();
}

}  // namespace qedsim::rpc
