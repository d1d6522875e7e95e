#pragma once

#include "sim/drivers/smc/key_exchange.h"
#include "sim/drivers/smc/link_addition.h"

namespace qedsim::smc {

/// The LLC state machine of one link group (RFC 7609, 3.5). It confirms the first link, decides
/// when links are added and deleted, tests them, and keeps the exchanges from overlapping.
///
/// Call `advance` after any other call, and at the `deadline`.
class LinkControl {
 public:
  enum class Phase : u8 {
    kUnconnected,
    kConfirming,
    /// The client has answered CONFIRM LINK, and has no sign yet that the server has heard.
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

  /// With a `test_after` of 0 it tests no link.
  LinkControl(Roster& roster, Time test_after) : roster_(roster), test_after_(test_after) {}

  /// The first link is connected, as CLC has arranged.
  void begin(LinkId first);
  void receive(LinkId link, const wire::smc::Llc& message);
  /// A message of an unknown type has come, so the link is out of step and goes down (C.7.1).
  void on_protocol_error(LinkId link);
  /// Its QP has failed, unless another reason is given.
  void lose(LinkId link, u32 reason = wire::smc::DeleteLink::kLostPath);
  void on_port(u32 nic, bool is_up);
  /// Tells the peer, and then closes every link: once that is acknowledged, or with
  /// `awaits_farewell` once the peer has said the same.
  void terminate(bool awaits_farewell = false);
  /// For a first contact that CLC has called off, so that the peer knows already.
  void abandon();

  void advance();
  [[nodiscard]] Time deadline() const;

  KeyExchange& keys() { return keys_; }
  [[nodiscard]] const KeyExchange& keys() const { return keys_; }
  /// Once it has ended, how far it had come.
  [[nodiscard]] Phase phase() const { return phase_; }
  [[nodiscard]] std::optional<Ending> ending() const { return ending_; }
  [[nodiscard]] bool is_ready() const { return phase_ == Phase::kReady && !ending_; }

 private:
  /// A DELETE LINK that is to be sent: a request, or the response to an orderly one.
  struct Deletion {
    wire::smc::DeleteLink message;
    /// An orderly one waits until this link has drained, and closes it at the end.
    std::optional<LinkId> leaving;
    std::optional<LinkId> carrier;  ///< Once it is sent.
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
  void obey_deletion(LinkId carrier, const wire::smc::DeleteLink& request);
  void conclude_addition(LinkAddition::Outcome outcome);
  void close(LinkId link);
  void send_farewell(Ending ending, u32 reason);
  void end(Ending ending);

  void advance_first_contact();
  void advance_tests();
  void advance_deletions();
  bool advance_deletion(Deletion& deletion);
  void improve_links();
  [[nodiscard]] u8 next_number() const;

  [[nodiscard]] bool is_server() const { return roster_.role == Role::kServer; }
  [[nodiscard]] Time now() const { return roster_.equipment.now(); }
  [[nodiscard]] Time test_deadline(const Roster::Link& link) const;

  Roster& roster_;
  Time test_after_;
  KeyExchange keys_{roster_};
  Phase phase_ = Phase::kUnconnected;
  std::optional<Ending> ending_;
  /// Of first contact, and then of the farewell.
  Time deadline_ = kForever;
  std::optional<LinkId> farewell_link_;
  bool awaits_farewell_ = false;
  u8 max_links_ = kMaxLinks;
  u8 last_number_ = 1;

  std::optional<LinkAddition> addition_;
  std::deque<Deletion> deletions_;
  /// Something has happened after which one more link may be possible.
  bool wants_link_ = false;
};

}  // namespace qedsim::smc
