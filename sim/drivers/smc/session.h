#pragma once

#include "sim/drivers/smc/link_group.h"

namespace qedsim::smc {

/// What a Socket is a handle to: a TCP connection, and what CLC has made of it.
struct Session {
  Node& node;
  Options options;
  sockets::Socket tcp;

  /// kOk from the end of the handshake until it is closed.
  Status status = Status::kClosed;
  bool is_closed = false;
  /// The connection that the handshake is working on.
  std::shared_ptr<Connection> opening;
  /// Why it has stayed on TCP, if it has. Otherwise it has the next two.
  std::string fallback_reason;
  std::shared_ptr<LinkGroup> group;
  std::shared_ptr<Connection> connection;

  void wake_handshake() const {
    if (opening) node.cpu().wake_all(opening->changed);
  }
};

Status status_of(sockets::Status status);

}  // namespace qedsim::smc
