#pragma once

#include "sim/drivers/rpc/caller.h"
#include "sim/drivers/rpc/node.h"
#include "sim/drivers/rpc/settings.h"

namespace qedsim::rpc {

/// Calls one server over RPC-over-RDMA, from any number of the host's threads. It connects at the
/// first call, and again whenever the connection has ended; unanswered calls are then sent again.
class Client final : public Caller {
 public:
  Client(Node& node, const cm::SocketAddress& server, const Settings& settings = {},
         const SysCredential& user = {});
  /// Blocks until the client has disconnected. Unanswered calls fail.
  ~Client() override;

  [[nodiscard]] Time now() const override;

 private:
  class Engine;

  void submit(Call call) override;
  Reply await(u32 xid) override;

  /// The client's thread shares this, because at the end of a run it may outlive the Client.
  std::shared_ptr<Engine> engine_;
};

}  // namespace qedsim::rpc
