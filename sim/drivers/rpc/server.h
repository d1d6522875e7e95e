#pragma once

#include "sim/drivers/rpc/dispatcher.h"
#include "sim/drivers/rpc/node.h"
#include "sim/drivers/rpc/settings.h"

namespace qedsim::rpc {

/// Serves RPC programs on one port over RPC-over-RDMA, with a thread for each connection.
class Server {
 public:
  /// Blocks until the server is listening. Throws a verbs::Error if it cannot listen.
  Server(Node& node, u16 port, const Settings& settings = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Blocks until every connection has been ended.
  ~Server();

  /// Returns the dispatcher, to which the caller adds procedures.
  Dispatcher& programs();
  /// `notice` is called whenever a client has ended its connection. It must not block.
  void on_disconnect(std::function<void()> notice);

 private:
  class Engine;

  /// The server's threads share this, because at the end of a run they may outlive the Server.
  std::shared_ptr<Engine> engine_;
};

}  // namespace qedsim::rpc
