// The tables of a link group: its links, and each RMB's key on each link.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "hal/wire/ulp/smc_llc.h"
#include "sim/drivers/smc/counters.h"

namespace qedsim::smc {

/// The timeout for the confirmation of a new link.
inline constexpr Time kLlcFirstWait = 5s;
/// The timeout for any other LLC response.
inline constexpr Time kLlcWait = 2s;
inline constexpr u8 kMaxLinks = 4;
/// The most RMBs at each end of a group. Linux's table has room for the keys of that many.
inline constexpr std::size_t kMaxRmbs = 255;

/// The side that accepted the first connection is the server, and decides which links to have.
enum class Role : u8 { kClient, kServer };

// Unlike the link numbers and keys on the wire, these IDs are never reused within a group.
enum class LinkId : u32 {};
enum class RmbId : u32 {};

enum class LinkState : u8 { kInactive, kActivating, kActive, kDeleting };

struct LinkEnd {
  wire::MacAddress mac;
  wire::Gid gid;
  u32 qp_number;
  u32 first_psn;
  u32 mtu;

  [[nodiscard]] bool is_same_qp(const LinkEnd& other) const {
    return qp_number == other.qp_number && gid == other.gid && mac == other.mac;
  }
};

struct RemoteKey {
  u32 key;
  u64 address;

  bool operator==(const RemoteKey&) const = default;
};

/// One RMB's key on each link.
using KeysByLink = std::map<LinkId, RemoteKey>;

/// The device operations that the LLC state machines use. A call may take simulated time, but never
/// calls back into the state machines.
class LinkOperations {
 public:
  virtual ~LinkOperations() = default;

  [[nodiscard]] virtual Time now() const = 0;
  /// Returns the NICs whose ports are up.
  [[nodiscard]] virtual std::vector<u32> usable_nics() const = 0;
  [[nodiscard]] virtual LinkEnd port_of(u32 nic) const = 0;

  // These three calls return nothing or false if the device refuses.
  virtual std::optional<LinkEnd> open_link(LinkId link, u32 nic) = 0;
  virtual bool connect_link(LinkId link, const LinkEnd& peer) = 0;
  virtual std::optional<RemoteKey> register_rmb(RmbId rmb, LinkId link) = 0;

  virtual void send(LinkId link, const wire::smc::Llc& message) = 0;
  /// Returns whether every request posted to the link has completed.
  [[nodiscard]] virtual bool is_drained(LinkId link) const = 0;
  virtual void close_link(LinkId link) = 0;
  virtual void free_rmb(RmbId rmb) = 0;
};

class GroupTables {
 public:
  struct Link {
    u8 number;
    u32 nic;
    LinkEnd local;
    LinkEnd peer{};
    LinkState state = LinkState::kActivating;
    Time last_received_at{};
    std::optional<Time> tested_at;  ///< When a TEST LINK was sent, until it is answered.
  };

  struct Rmb {
    KeysByLink keys;
    /// True if the peer may know this RMB, and so must be given its key on any new link.
    bool is_announced = false;
  };

  GroupTables(Role own_role, LinkOperations& link_operations, Counters& host_counters)
      : role(own_role), operations(link_operations), counters(host_counters) {}

  /// Opens a link, and registers every RMB on it.
  std::optional<LinkId> open_link(u8 number, u32 nic);
  bool connect_link(LinkId link, const LinkEnd& peer);
  void activate(LinkId link);
  /// Starts an orderly deletion. Connections leave the link once their posted requests complete.
  void begin_to_delete(LinkId link);
  void close_link(LinkId link);

  [[nodiscard]] const std::map<LinkId, Link>& links() const { return links_; }
  Link& link(LinkId id) { return links_.at(id); }
  [[nodiscard]] LinkState state_of(LinkId link) const;
  [[nodiscard]] std::optional<LinkId> numbered(u8 number) const;
  /// Returns the open link with this number, or else the last closed link that had it.
  [[nodiscard]] std::optional<LinkId> last_numbered(u8 number) const;
  /// Returns the link that was last confirmed to this peer QP. The link may have been closed since.
  [[nodiscard]] std::optional<LinkId> link_to(const LinkEnd& peer) const;
  // Both lists have the oldest link first.
  [[nodiscard]] std::vector<LinkId> active_links() const;
  /// Returns the active links, except any that shares a NIC, at either end, with an older link in
  /// the list.
  [[nodiscard]] std::vector<LinkId> symmetric_links() const;
  /// Returns whether an orderly deletion of the link has started or finished.
  [[nodiscard]] bool is_retired(LinkId link) const { return retired_.contains(link); }
  /// Returns whether a link has changed state since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

  /// Registers the RMB on every link. If that fails, it frees the RMB and returns false.
  bool add_rmb(RmbId rmb);
  void free_rmb(RmbId rmb);
  [[nodiscard]] const std::map<RmbId, Rmb>& rmbs() const { return rmbs_; }
  Rmb& rmb(RmbId id) { return rmbs_.at(id); }

  /// Returns the keys of the peer's RMB that has this key on this link, or null if there is none.
  [[nodiscard]] std::shared_ptr<KeysByLink> peer_rmb(LinkId link, u32 key) const;
  /// Finds the peer's RMB by its key on any open or closed link, or else adds it with this key on
  /// `link`. Returns null if the peer already has kMaxRmbs.
  std::shared_ptr<KeysByLink> learn_peer_rmb(LinkId link, const RemoteKey& key);
  void learn_peer_key(const std::shared_ptr<KeysByLink>& rmb_keys, LinkId link,
                      const RemoteKey& key);
  /// Removes a peer RMB, and empties the KeysByLink that connections may still hold. Returns false
  /// if the key is unknown.
  bool forget_peer_rmb(LinkId link, u32 key);
  /// Returns whether the peer has announced more than kMaxRmbs RMBs, and has deleted none since.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  const Role role;
  LinkOperations& operations;
  Counters& counters;

 private:
  bool register_on(RmbId rmb, LinkId link);
  void forget_peer_key(const std::shared_ptr<KeysByLink>& rmb_keys, u32 key);

  std::map<LinkId, Link> links_;
  std::set<LinkId> retired_;
  std::map<u8, LinkId> closed_;  ///< The last closed link with each number.
  std::map<LinkId, LinkEnd> confirmed_peers_;
  std::map<RmbId, Rmb> rmbs_;
  /// Indexes each peer RMB by each of its keys. Among equal keys the newest is first, because the
  /// peer may reuse a key whose DELETE RKEY was lost.
  std::multimap<u32, std::shared_ptr<KeysByLink>> peer_keys_;
  std::size_t peer_rmbs_ = 0;
  u32 links_opened_ = 0;
  bool has_changed_ = false;
  bool has_overflowed_ = false;
};

}  // namespace qedsim::smc
