#pragma once

#include "sim/drivers/smc/session.h"

namespace qedsim::smc {

/// The timeout for each CLC message, as in Linux.
inline constexpr Time kClcWait = 6s;

/// The CLC (Connection Layer Control) handshake on a new TCP connection (RFC 7609, 3.5.1 to 3.5.3).
/// Afterwards the session has joined a link group, has fallen back to TCP, or has a failure status
/// and a reset TCP connection.
///
/// Only the side whose turn it is to send may send a Decline. So two Declines never cross, and no
/// CLC byte reaches an application (C.1, C.3). If the wait for a message times out, the handshake
/// resets the connection.
class Handshake {
 public:
  static void as_client(Session& session) { Handshake(session).run(&Handshake::propose); }
  static void as_server(Session& session) { Handshake(session).run(&Handshake::accept); }

 private:
  explicit Handshake(Session& session) : session_(session), node_(session.node) {}

  void run(void (Handshake::*part)());
  void propose();
  void accept();

  // Each of these steps returns false or nothing if it has ended the handshake.
  bool join_as_client(const wire::smc::Clc& accept);
  bool join_as_server(const wire::smc::PeerId& peer);
  bool make_first_contact(Role role, const wire::smc::PeerId& peer);
  bool take_buffers();
  bool agree(const wire::smc::Terms& terms);
  bool send_terms(wire::smc::ClcType type);
  bool send(const wire::smc::Clc& message);
  /// Receives a message of `type`. If a Decline arrives instead, the session falls back to TCP.
  std::optional<wire::smc::Clc> receive(wire::smc::ClcType type, Time deadline);
  std::optional<wire::smc::Clc> read_message(Time deadline);
  /// Waits for `condition` or the deadline, once the connection has joined a group. The handshake
  /// fails if the socket is closed, TCP is reset or the run ends.
  bool await(const std::function<bool()>& condition, Time deadline = kForever);
  /// Waits for `condition`, and sends a Decline if the wait would make the peer time out.
  bool await_in_turn(const std::function<bool()>& condition, wire::smc::Diagnosis diagnosis);
  bool decline(wire::smc::Diagnosis diagnosis);
  bool fail(Status status);

  void await_first_link();
  void fall_back(std::string reason);
  [[nodiscard]] wire::smc::Proposal proposal() const;

  Session& session_;
  Node& node_;
  std::shared_ptr<LinkGroup> group_;
  std::shared_ptr<Connection>& connection_ = session_.opening;
  /// The link that the server's Accept names.
  std::optional<LinkId> link_;
  bool is_first_contact_ = false;
  /// The arrival time of the message that this side has to answer.
  Time turn_began_{};
};

}  // namespace qedsim::smc
