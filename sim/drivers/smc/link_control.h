#pragma once

#include "sim/drivers/smc/key_exchange.h"
#include "sim/drivers/smc/link_addition.h"

namespace qedsim::smc {

/// The LLC (Link Layer Control) state machine of one link group (RFC 7609, 3.5). It confirms the
/// first link, decides when links are added and deleted, tests them, and keeps the exchanges from
/// overlapping.
///
/// Call `advance` after any other call, and at the `deadline`.
class LinkControl {
 public:
  enum class Phase : u8 {
    kUnconnected,
    kConfirming,
    /// The client has answered CONFIRM LINK, and does not know yet that the server has the answer.
    kAwaitingSecond,
    kAddingSecond,
    kReady
  };
  enum class Ending : u8 {
    kOrderly,
    kByPeer,
    kLinksLost,
    kUnconfirmed,
    kForeignRmbs,
    kProtocolError
  };

  /// A link that is idle for `test_after` gets a TEST LINK. A value of 0 disables the test.
  LinkControl(GroupTables& tables, Time test_after) : tables_(tables), test_after_(test_after) {}

  /// Starts link confirmation, once the CLC handshake has connected the first link.
  void begin(LinkId first);
  void receive(LinkId link, const wire::smc::Llc& message);
  /// Takes down a link that has delivered a message of unknown type, and so is out of sync (C.7.1).
  void on_protocol_error(LinkId link);
  /// Takes down a failed link. The default reason is for a failed QP.
  void lose(LinkId link, u32 reason = wire::smc::DeleteLink::kLostPath);
  void on_port(u32 nic, bool is_up);
  /// Ends the group with a DELETE LINK for all links. The links are closed once that message is
  /// acknowledged or, with `awaits_peer_delete`, once the peer has sent the same message.
  void terminate(bool awaits_peer_delete = false);
  /// Ends the group without a message. This is for a first contact that CLC has cancelled, which
  /// the peer already knows.
  void abandon();

  void advance();
  [[nodiscard]] Time deadline() const;

  KeyExchange& keys() { return keys_; }
  [[nodiscard]] const KeyExchange& keys() const { return keys_; }
  /// After the group has ended, this returns the last phase that it reached.
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] std::optional<Ending> ending() const { return ending_; }
  [[nodiscard]] bool is_ready() const { return phase_ == Phase::kReady && !ending_; }

 private:
  /// A DELETE LINK to send: a request, or the response to an orderly request.
  struct Deletion {
    wire::smc::DeleteLink message;
    /// For an orderly deletion, the link that must drain first and is closed at the end.
    std::optional<LinkId> leaving;
    std::optional<LinkId> carrier;  ///< The link that the message was sent on.
    std::optional<Time> deadline;
  };

  void on(LinkId link, const wire::smc::ConfirmLink& message);
  void on(LinkId link, const wire::smc::AddLink& message);
  void on(LinkId link, const wire::smc::AddLinkCont& message);
  void on(LinkId link, const wire::smc::DeleteLink& message);
  void on(LinkId link, const wire::smc::TestLink& message);
  void on(LinkId link, const wire::smc::DeleteRkey& message) { keys_.receive(link, message); }
  void on(LinkId link, const auto& message) { keys_.receive(link, message, addition_.has_value()); }

  void confirm_first_link(LinkId link, const wire::smc::ConfirmLink& message);
  void on_delete_request(LinkId carrier, const wire::smc::DeleteLink& request);
  void conclude_addition(LinkAddition::Outcome outcome);
  void close(LinkId link);
  void send_delete_all(Ending ending, u32 reason);
  void end(Ending ending);

  void advance_first_contact();
  void advance_tests();
  void advance_deletions();
  bool advance_deletion(Deletion& deletion);
  void adjust_links();
  [[nodiscard]] u8 next_number() const;

  [[nodiscard]] bool is_server() const { return tables_.role == Role::kServer; }
  [[nodiscard]] Time now() const { return tables_.operations.now(); }
  [[nodiscard]] Time test_deadline(const GroupTables::Link& link) const;

  GroupTables& tables_;
  Time test_after_;
  KeyExchange keys_{tables_};
  Phase phase_ = Phase::kUnconnected;
  std::optional<Ending> ending_;
  /// The deadline of first contact, and later of the DELETE LINK that ends the group.
  Time deadline_ = kForever;
  std::optional<LinkId> delete_all_link_;
  bool awaits_peer_delete_ = false;
  u8 max_links_ = kMaxLinks;
  u8 last_number_ = 1;

  std::optional<LinkAddition> addition_;
  std::deque<Deletion> deletions_;
  /// True after an event that may make one more link possible.
  bool wants_link_ = false;
};

}  // namespace qedsim::smc
