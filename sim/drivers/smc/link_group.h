#pragma once

#include <mutex>

#include "sim/drivers/smc/link.h"
#include "sim/drivers/smc/link_control.h"
#include "sim/drivers/smc/rmb_pool.h"
#include "sim/drivers/smc/turn_lock.h"

namespace qedsim::smc {

/// The links to one peer, and the connections that share them. A thread of its own carries out
/// what LinkControl and the Streams decide.
class LinkGroup final : private Equipment, public std::enable_shared_from_this<LinkGroup> {
 public:
  /// Adds it to the node's groups, where it stays until it has ended.
  static std::shared_ptr<LinkGroup> make(Node& node, Role role, const wire::smc::PeerId& peer,
                                         const Options& options);
  LinkGroup(Node& node, Role role, const wire::smc::PeerId& peer, const Options& options);

  [[nodiscard]] const wire::smc::PeerId& peer() const { return peer_; }
  [[nodiscard]] const Roster& roster() const { return roster_; }
  [[nodiscard]] const LinkControl& control() const { return control_; }
  /// For a further connection with such a buffer, and its RMB. Only the server can choose a group,
  /// so a client has to make room instead.
  [[nodiscard]] bool has_room(u32 buffer_bytes) const;

  // For the handshake. These wait for their turn with the group's thread.
  std::optional<LinkId> open_first_link();
  bool connect_first_link(LinkId link, const LinkEnd& peer);
  /// For an Accept or a Confirm. Empty if the connection has no link.
  std::optional<wire::smc::Terms> offer(Connection& connection);
  /// `link` is the one that the terms name. False if the peer has too many RMBs.
  bool agree(const std::shared_ptr<Connection>& connection, LinkId link,
             const wire::smc::Terms& terms);
  /// For a connection whose handshake has come to nothing.
  void drop(Connection& connection);
  void abandon();

  // These do not block.
  /// The connection is woken when the group becomes ready, and when it ends.
  std::shared_ptr<Connection> admit(u32 buffer_bytes);
  /// The connection is woken when it has them, and when the peer has answered for the RMB. Without
  /// `link`, its `offer` picks the least busy one.
  void request_buffers(const std::shared_ptr<Connection>& connection, std::optional<LinkId> link);
  /// The application has changed the connection's stream.
  void schedule(const std::shared_ptr<Connection>& connection);
  void notice_port(u32 nic, bool is_up);
  /// It ends once its connections have finished and its RMBs are deleted, or that takes too long.
  void retire();

 private:
  using Line = std::deque<std::shared_ptr<Connection>>;

  // The Equipment.
  [[nodiscard]] Time now() const override { return node_.cpu().now(); }
  [[nodiscard]] std::vector<u32> usable_nics() const override;
  [[nodiscard]] LinkEnd port_of(u32 nic) const override;
  std::optional<LinkEnd> open_link(LinkId link, u32 nic) override;
  bool connect_link(LinkId link, const LinkEnd& peer) override;
  std::optional<RemoteKey> register_rmb(RmbId rmb, LinkId link) override;
  void send(LinkId link, const wire::smc::Llc& message) override;
  [[nodiscard]] bool is_drained(LinkId link) const override;
  void close_link(LinkId id) override;
  void free_rmb(RmbId rmb) override;

  // Its thread.
  void run();
  void step();
  void rouse();
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] Time end_of_life() const;
  void serve_link(LinkId id);
  void receive_llc(LinkId link, ByteView bytes);
  void receive_unparsed(LinkId link, ByteView bytes);
  void age();
  void wake_handshakes();
  void dissolve();

  // Its connections.
  void hand_out_buffers();
  void equip(const std::shared_ptr<Connection>& connection, std::shared_ptr<Buffers> buffers);
  void take_completions(Link& link);
  [[nodiscard]] bool must_wait(const wire::smc::Cdc& cdc, Time arrived);
  void receive_cdc(const wire::smc::Cdc& cdc);
  void schedule_all();
  void serve_connections();
  void serve_first_in(Line& line);
  void serve_connection(const std::shared_ptr<Connection>& connection);
  bool find_link_for(Connection& connection);
  [[nodiscard]] std::optional<LinkId> least_busy_link(const Token* peer_rmb) const;
  void assign(Connection& connection, LinkId link);
  void detach(Connection& connection);

  Node& node_;
  wire::smc::PeerId peer_;
  Options options_;
  Roster roster_;
  LinkControl control_;

  RmbPool pool_{node_, roster_, control_.keys()};
  std::map<u32, std::shared_ptr<Connection>> connections_;  ///< By token.
  std::map<LinkId, u32> load_;                              ///< How many of them each link has.
  RmbPool::Demand demand_;                                  ///< Of those that have no buffers yet.
  Line without_buffers_;                                    ///< Of those, the ones that have asked.
  std::map<RmbId, std::shared_ptr<Connection>> awaiting_verdict_;
  Line scheduled_;
  /// Those that are scheduled, and wait for room on their link.
  std::map<LinkId, Line> blocked_;
  /// Handshakes have been told that the group is ready, and that it is ending.
  std::pair<bool, bool> announced_;
  std::map<LinkId, std::shared_ptr<Link>> links_;

  TurnLock turn_;
  bool is_roused_ = false;
  platform::WaitQueue roused_;
  std::vector<std::pair<u32, bool>> port_changes_;
  /// When a failover validation that is waiting must be judged.
  Time validation_deadline_ = kForever;
  Time idle_since_{};
  std::optional<Time> retire_by_;
};

}  // namespace qedsim::smc
