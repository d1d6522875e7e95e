#pragma once

#include "sim/drivers/smc/link_group.h"

namespace qedsim::smc {

/// The state behind a Socket: a TCP connection, and the result of its CLC handshake.
struct Session {
  Node& node;
  Options options;
  sockets::Socket tcp;

  /// kOk from the end of a successful handshake until the socket is closed.
  Status status = Status::kClosed;
  bool is_closed = false;
  /// The connection that the handshake is working on.
  std::shared_ptr<Connection> opening;
  /// Why the session fell back to TCP. If it uses RDMA, this is empty, and `group` and `connection`
  /// are set.
  std::string fallback_reason;
  std::shared_ptr<LinkGroup> group;
  std::shared_ptr<Connection> connection;

  void wake_handshake() const {
    if (opening) node.cpu().wake_all(opening->changed);
  }
};

Status status_of(sockets::Status status);

}  // namespace qedsim::smc
