// What a link group consists of: its links, and the keys by which each link knows each RMB.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "hal/wire/ulp/smc_llc.h"
#include "sim/drivers/smc/counters.h"

namespace qedsim::smc {

/// For the confirmation of a new link.
inline constexpr Time kLlcFirstWait = 5s;
/// For any other response.
inline constexpr Time kLlcWait = 2s;
inline constexpr u8 kMaxLinks = 4;
/// Of each end of a group: Linux's table has room for the keys of that many.
inline constexpr std::size_t kMaxRmbs = 255;

/// The side that accepted the first connection is the server, and decides about links.
enum class Role : u8 { kClient, kServer };

// Neither is ever used twice in a group, as the numbers on the wire are.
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
using Token = std::map<LinkId, RemoteKey>;

/// What the LLC state machines act on. Its calls may take time, but never call them back.
class Equipment {
 public:
  virtual ~Equipment() = default;

  [[nodiscard]] virtual Time now() const = 0;
  /// The NICs whose ports are up.
  [[nodiscard]] virtual std::vector<u32> usable_nics() const = 0;
  [[nodiscard]] virtual LinkEnd port_of(u32 nic) const = 0;

  // These three fail if the device refuses.
  virtual std::optional<LinkEnd> open_link(LinkId link, u32 nic) = 0;
  virtual bool connect_link(LinkId link, const LinkEnd& peer) = 0;
  virtual std::optional<RemoteKey> register_rmb(RmbId rmb, LinkId link) = 0;

  virtual void send(LinkId link, const wire::smc::Llc& message) = 0;
  /// All that was posted to it has completed.
  [[nodiscard]] virtual bool is_drained(LinkId link) const = 0;
  virtual void close_link(LinkId link) = 0;
  virtual void free_rmb(RmbId rmb) = 0;
};

class Roster {
 public:
  struct Link {
    u8 number;
    u32 nic;
    LinkEnd local;
    LinkEnd peer{};
    LinkState state = LinkState::kActivating;
    Time heard_at{};
    std::optional<Time> tested_at;  ///< While a TEST LINK is unanswered.
  };

  struct Rmb {
    Token keys;
    /// The peer knows it or may do, and so must be given its key on any new link.
    bool is_announced = false;
  };

  Roster(Role own_role, Equipment& own_equipment, Counters& host_counters)
      : role(own_role), equipment(own_equipment), counters(host_counters) {}

  /// Registers every RMB on it.
  std::optional<LinkId> open_link(u8 number, u32 nic);
  bool connect_link(LinkId link, const LinkEnd& peer);
  void activate(LinkId link);
  /// Connections leave it once what they have posted has completed.
  void begin_to_delete(LinkId link);
  void close_link(LinkId link);

  [[nodiscard]] const std::map<LinkId, Link>& links() const { return links_; }
  Link& link(LinkId id) { return links_.at(id); }
  [[nodiscard]] LinkState state_of(LinkId link) const;
  [[nodiscard]] std::optional<LinkId> numbered(u8 number) const;
  /// The link that has that number, or else the last one that had it.
  [[nodiscard]] std::optional<LinkId> last_numbered(u8 number) const;
  /// The link that was last confirmed to that QP of the peer's. It may be closed by now.
  [[nodiscard]] std::optional<LinkId> link_to(const LinkEnd& peer) const;
  // Each of these has the oldest first.
  [[nodiscard]] std::vector<LinkId> active_links() const;
  /// The active links, but for those that share a NIC at either end with an older one of them.
  [[nodiscard]] std::vector<LinkId> symmetric_links() const;
  /// It is being deleted in an orderly way, or has been.
  [[nodiscard]] bool is_retired(LinkId link) const { return retired_.contains(link); }
  /// Whether a link has changed its state since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

  /// Registers it on every link. If that fails, it is freed.
  bool add_rmb(RmbId rmb);
  void free_rmb(RmbId rmb);
  [[nodiscard]] const std::map<RmbId, Rmb>& rmbs() const { return rmbs_; }
  Rmb& rmb(RmbId id) { return rmbs_.at(id); }

  /// Null if no RMB of the peer's has that key on that link.
  [[nodiscard]] std::shared_ptr<Token> peer_rmb(LinkId link, u32 key) const;
  /// Finds it on any link, present or past, or else adds it as being on this one. Null if the
  /// peer has kMaxRmbs already.
  std::shared_ptr<Token> learn_peer_rmb(LinkId link, const RemoteKey& key);
  void learn_peer_key(const std::shared_ptr<Token>& token, LinkId link, const RemoteKey& key);
  /// Whoever still holds its token finds that empty.
  bool forget_peer_rmb(LinkId link, u32 key);
  /// The peer has announced an RMB too many, and has deleted none since.
  [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

  const Role role;
  Equipment& equipment;
  Counters& counters;

 private:
  bool register_on(RmbId rmb, LinkId link);
  void forget_peer_key(const std::shared_ptr<Token>& token, u32 key);

  std::map<LinkId, Link> links_;
  std::set<LinkId> retired_;
  std::map<u8, LinkId> closed_;  ///< The last with each number.
  std::map<LinkId, LinkEnd> confirmed_peers_;
  std::map<RmbId, Rmb> rmbs_;
  /// Each RMB of the peer's, under each of its keys. Among equal keys the newest is first, since
  /// the peer may give out a key again whose DELETE RKEY was lost.
  std::multimap<u32, std::shared_ptr<Token>> peer_keys_;
  std::size_t peer_rmbs_ = 0;
  u32 links_opened_ = 0;
  bool has_changed_ = false;
  bool has_overflowed_ = false;
};

}  // namespace qedsim::smc
