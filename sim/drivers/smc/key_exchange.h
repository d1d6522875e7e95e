#pragma once

#include <deque>

#include "sim/drivers/smc/group_tables.h"

namespace qedsim::smc {

/// Runs the CONFIRM RKEY, CONFIRM RKEY CONTINUATION and DELETE RKEY exchanges, in both directions
/// (RFC 7609, 3.5.5.2). This end has at most one request of its own outstanding.
class KeyExchange {
 public:
  enum class Verdict : u8 { kPending, kConfirmed, kRefused };

  static constexpr std::size_t kDeletedAtOnce = decltype(wire::smc::DeleteRkey::keys)::kCapacity;

  explicit KeyExchange(GroupTables& tables) : tables_(tables) {}

  void confirm(RmbId rmb);
  [[nodiscard]] Verdict verdict_on(RmbId rmb) const;
  /// Returns the RMBs that were confirmed or refused since the last call.
  std::vector<RmbId> take_answered() { return std::exchange(answered_, {}); }
  /// Queues a DELETE RKEY. The RMB is freed only after the peer has answered it.
  void release(RmbId rmb);
  /// Returns the RMBs whose DELETE RKEY timed out twice since the last call. They are not freed,
  /// because their keys may still occupy the peer's table.
  std::vector<RmbId> take_undeleted() { return std::exchange(undeleted_, {}); }

  void receive(LinkId link, const wire::smc::ConfirmRkey& message, bool links_are_changing);
  void receive(LinkId link, const wire::smc::ConfirmRkeyCont& message, bool links_are_changing);
  void receive(LinkId link, const wire::smc::DeleteRkey& message);
  /// Call this when an ADD LINK crosses the outstanding request. That request lacks the key for the
  /// new link, so it is sent again.
  void on_add_link();

  /// Retries or fails an exchange that has timed out, or whose link is lost.
  void expire();
  /// Starts the next queued exchange. Call this only while a link is active and none is being
  /// added.
  void begin_next();
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] bool is_exchanging() const { return exchange_.has_value(); }
  [[nodiscard]] bool is_deleting() const {
    return !to_delete_.empty() || (exchange_ && exchange_->is_deletion());
  }
  [[nodiscard]] bool is_idle() const {
    return !exchange_ && to_confirm_.empty() && to_delete_.empty();
  }

 private:
  static constexpr Time kFirstPause = 20us;

  struct Exchange {
    wire::smc::LlcType awaited;
    LinkId carrier;
    std::vector<RmbId> rmbs;
    u32 first_key;
    std::vector<wire::smc::LinkKey> unsent_keys;
    Time deadline;
    bool has_crossed_add_link = false;

    [[nodiscard]] bool is_deletion() const { return awaited == wire::smc::LlcType::kLlcDeleteRkey; }
  };

  void begin_confirmation(LinkId carrier);
  void begin_deletion(LinkId carrier);
  void on_confirm_reply(bool negative, bool retry);
  void conclude(bool has_succeeded);
  void repeat();
  bool& has_timed_out(const Exchange& exchange);
  void learn_keys(std::span<const wire::smc::LinkKey> keys);
  /// Returns whether a reply matches the outstanding request. If not, counts it as a stray message.
  bool awaits(LinkId link, wire::smc::LlcType type, std::optional<u32> first_key);

  GroupTables& tables_;
  std::deque<RmbId> to_confirm_;
  std::deque<RmbId> to_delete_;
  std::map<RmbId, Verdict> unconfirmed_;
  std::optional<Exchange> exchange_;
  std::vector<RmbId> answered_;
  std::vector<RmbId> undeleted_;
  bool has_confirmation_timed_out_ = false;
  bool has_deletion_timed_out_ = false;
  /// The backoff after the peer asks for a retry. It doubles each time, because the peer may take
  /// seconds to change its links.
  Time pause_ = kFirstPause;
  std::optional<Time> paused_until_;
  /// The peer RMB that incoming continuation messages refer to.
  std::shared_ptr<KeysByLink> continued_;
};

}  // namespace qedsim::smc
