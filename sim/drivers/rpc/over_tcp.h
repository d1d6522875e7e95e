// ONC RPC over TCP (RFC 5531, 11), for the short calls of programs that have no RDMA binding.
#pragma once

#include <list>

#include "sim/drivers/rpc/caller.h"
#include "sim/drivers/rpc/dispatcher.h"
#include "sim/drivers/rpc/node.h"
#include "sim/drivers/sockets/socket.h"

namespace qedsim::rpc {

/// Calls one server from one thread, on one connection. A call is sent only by `finish`.
class TcpClient final : public Caller {
 public:
  /// Blocks until it has connected, or throws an Error. `timeout` limits the connect and each call.
  TcpClient(Node& node, sockets::Stack& stack, const sockets::Address& server, Time timeout,
            const SysCredential& user = {});

  [[nodiscard]] Time now() const override { return cpu_.now(); }

 private:
  void submit(Call call) override { calls_[call.xid] = std::move(call.message); }
  Reply await(u32 xid) override;
  void require(sockets::Status status);

  platform::Cpu& cpu_;
  sockets::Address server_;
  Time timeout_;
  sockets::Socket socket_;
  std::map<u32, xdr::Stream> calls_;
};

/// Serves RPC programs on one port, with a thread for each connection.
class TcpServer {
 public:
  /// Blocks until the server is listening. Throws a verbs::Error if it cannot listen.
  TcpServer(platform::Cpu& cpu, sockets::Stack& stack, u16 port);
  TcpServer(const TcpServer&) = delete;
  TcpServer& operator=(const TcpServer&) = delete;
  ~TcpServer();

  /// Returns the dispatcher, to which the caller adds procedures.
  Dispatcher& programs() { return state_->dispatcher; }

 private:
  /// The server's threads share this state, because they outlive the TcpServer.
  struct State {
    State(sockets::Stack& stack, u16 port) : listener(stack, port) {}

    sockets::Listener listener;
    Dispatcher dispatcher;
    std::list<sockets::Socket> connections;
  };

  std::shared_ptr<State> state_;
};

}  // namespace qedsim::rpc
