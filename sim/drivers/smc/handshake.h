#pragma once

#include "sim/drivers/smc/session.h"

namespace qedsim::smc {

/// For each CLC message, as in Linux.
inline constexpr Time kClcWait = 6s;

/// The CLC exchange on a TCP connection that has just been made (RFC 7609, 3.5.1 to 3.5.3). It
/// leaves the session on a link group, on TCP, or with the status of a failure and TCP reset.
///
/// Only the side whose turn it is may send a Decline, so two can never cross, and no CLC byte can
/// reach an application (C.1, C.3). If the wait for a message times out, it resets the connection.
class Handshake {
 public:
  static void as_client(Session& session) { Handshake(session).run(&Handshake::propose); }
  static void as_server(Session& session) { Handshake(session).run(&Handshake::accept); }

 private:
  explicit Handshake(Session& session) : session_(session), node_(session.node) {}

  void run(void (Handshake::*part)());
  void propose();
  void accept();

  // Each of these is false or empty if the handshake is over.
  bool join_as_client(const wire::smc::Clc& accept);
  bool join_as_server(const wire::smc::PeerId& peer);
  bool make_first_contact(Role role, const wire::smc::PeerId& peer);
  bool take_buffers();
  bool agree(const wire::smc::Terms& terms);
  bool send_terms(wire::smc::ClcType type);
  bool send(const wire::smc::Clc& message);
  /// A Decline in its place is acted on.
  std::optional<wire::smc::Clc> receive(wire::smc::ClcType type, Time deadline);
  std::optional<wire::smc::Clc> read_message(Time deadline);
  /// Only once it has joined a group. Also ends with a reset of TCP, and with the run.
  bool await(const std::function<bool()>& condition, Time deadline = kForever);
  /// Declines in time if that takes too long.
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
  /// The one that the server's Accept names.
  std::optional<LinkId> link_;
  bool is_first_contact_ = false;
  /// When the message came that this side has to answer.
  Time turn_began_{};
};

}  // namespace qedsim::smc
