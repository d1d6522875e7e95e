#pragma once

#include <mutex>

#include "sim/drivers/smc/link.h"
#include "sim/drivers/smc/link_control.h"
#include "sim/drivers/smc/rmb_pool.h"
#include "sim/drivers/smc/ticket_lock.h"

namespace qedsim::smc {

/// The links to one peer, and the connections that share them. The group's thread carries out the
/// decisions of LinkControl and of the Streams.
class LinkGroup final : private LinkOperations, public std::enable_shared_from_this<LinkGroup> {
 public:
  /// Creates a group and adds it to the node's groups, where it stays until it has ended.
  static std::shared_ptr<LinkGroup> make(Node& node, Role role, const wire::smc::PeerId& peer,
                                         const Options& options);
  LinkGroup(Node& node, Role role, const wire::smc::PeerId& peer, const Options& options);

  [[nodiscard]] const wire::smc::PeerId& peer() const { return peer_; }
  [[nodiscard]] const GroupTables& tables() const { return tables_; }
  [[nodiscard]] const LinkControl& control() const { return control_; }
  /// Returns whether the group can take another connection with an RMB of this size. Only the
  /// server can choose a group, so a client has to make room instead.
  [[nodiscard]] bool has_room(u32 buffer_bytes) const;

  // The handshake calls these functions. They block for the group's mutex.
  std::optional<LinkId> open_first_link();
  bool connect_first_link(LinkId link, const LinkEnd& peer);
  /// Returns this end's parameters for an Accept or a Confirm, or nothing if the connection has no
  /// link.
  std::optional<wire::smc::Terms> offer(Connection& connection);
  /// Applies the peer's parameters, which name `link`. Returns false if the peer has too many RMBs.
  bool agree(const std::shared_ptr<Connection>& connection, LinkId link,
             const wire::smc::Terms& terms);
  /// Removes a connection whose handshake has failed or fallen back to TCP.
  void drop(Connection& connection);
  void abandon();

  // These functions do not block.
  /// Adds a connection. Its waiters are woken when the group becomes ready, and when the group
  /// ends.
  std::shared_ptr<Connection> admit(u32 buffer_bytes);
  /// The connection's waiters are woken when it has buffers, and when the peer has confirmed or
  /// refused the RMB. If `link` is empty, `offer` later picks the least busy link.
  void request_buffers(const std::shared_ptr<Connection>& connection, std::optional<LinkId> link);
  /// Queues the connection for the group's thread, after the application has changed its stream.
  void schedule(const std::shared_ptr<Connection>& connection);
  void on_port_change(u32 nic, bool is_up);
  /// Ends the group once its connections have finished and its RMBs are deleted, or after a
  /// timeout.
  void retire();

 private:
  using ConnectionQueue = std::deque<std::shared_ptr<Connection>>;

  // These functions implement LinkOperations.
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

  // The group's thread, in link_group.cpp.
  void run();
  void step();
  void wake();
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] Time end_of_life() const;
  void serve_link(LinkId id);
  void receive_llc(LinkId link, ByteView bytes);
  void receive_unparsed(LinkId link, ByteView bytes);
  void release_unused();
  void wake_handshakes();
  void clean_up();

  // Connection handling, in link_group_connections.cpp.
  void assign_buffers();
  void give_buffers(const std::shared_ptr<Connection>& connection,
                    std::shared_ptr<Buffers> buffers);
  void take_completions(Link& link);
  [[nodiscard]] bool must_wait(const wire::smc::Cdc& cdc, Time arrived);
  void receive_cdc(const wire::smc::Cdc& cdc);
  void schedule_all();
  void serve_connections();
  void serve_first_in(ConnectionQueue& queue);
  void serve_connection(const std::shared_ptr<Connection>& connection);
  bool find_link_for(Connection& connection);
  [[nodiscard]] std::optional<LinkId> least_busy_link(const KeysByLink* peer_rmb) const;
  void assign(Connection& connection, LinkId link);
  void detach(Connection& connection);

  Node& node_;
  wire::smc::PeerId peer_;
  Options options_;
  GroupTables tables_;
  LinkControl control_;

  RmbPool pool_{node_, tables_, control_.keys()};
  std::map<u32, std::shared_ptr<Connection>> connections_;  ///< The key is the alert token.
  std::map<LinkId, u32> load_;  ///< The number of connections on each link.
  RmbPool::Demand demand_;      ///< The RMBs needed by connections that have no buffers yet.
  /// The connections that have requested buffers and are waiting for them.
  ConnectionQueue without_buffers_;
  std::map<RmbId, std::shared_ptr<Connection>> awaiting_verdict_;
  ConnectionQueue scheduled_;
  /// Scheduled connections that wait for room in their link's send queue.
  std::map<LinkId, ConnectionQueue> blocked_;
  /// The last state for which handshakes were woken: whether the group is ready, and whether it is
  /// ending.
  std::pair<bool, bool> announced_;
  std::map<LinkId, std::shared_ptr<Link>> links_;

  TicketLock mutex_;
  bool has_work_ = false;
  platform::WaitQueue work_;
  std::vector<std::pair<u32, bool>> port_changes_;
  /// When the grace period of a waiting failover validation ends.
  Time validation_deadline_ = kForever;
  Time idle_since_{};
  std::optional<Time> retire_by_;
};

}  // namespace qedsim::smc
