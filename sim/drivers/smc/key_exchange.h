#pragma once

#include <deque>

#include "sim/drivers/smc/roster.h"

namespace qedsim::smc {

/// CONFIRM RKEY, its continuation and DELETE RKEY, in both directions (RFC 7609, 3.5.5.2). It has
/// one exchange of its own under way at a time.
class KeyExchange {
 public:
  enum class Verdict : u8 { kPending, kConfirmed, kRefused };

  static constexpr std::size_t kDeletedAtOnce = decltype(wire::smc::DeleteRkey::keys)::kCapacity;

  explicit KeyExchange(Roster& roster) : roster_(roster) {}

  void confirm(RmbId rmb);
  [[nodiscard]] Verdict verdict_on(RmbId rmb) const;
  /// The RMBs that have had their verdict since the last call.
  std::vector<RmbId> take_judged() { return std::exchange(judged_, {}); }
  /// The RMB is freed when the peer has let go of it, and not before.
  void release(RmbId rmb);
  /// The RMBs whose DELETE RKEY has twice gone unanswered since the last call. They are not freed,
  /// since their keys may still take up room at the peer.
  std::vector<RmbId> take_undeleted() { return std::exchange(undeleted_, {}); }

  void receive(LinkId link, const wire::smc::ConfirmRkey& message, bool links_are_changing);
  void receive(LinkId link, const wire::smc::ConfirmRkeyCont& message, bool links_are_changing);
  void receive(LinkId link, const wire::smc::DeleteRkey& message);
  /// An ADD LINK has crossed whatever is under way, which then names too few links.
  void yield_to_new_link();

  /// Gives up an exchange whose time is up, or whose link is gone.
  void expire();
  /// Only while there is an active link, and none is being added.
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
    std::vector<wire::smc::LinkKey> untold;
    Time deadline;
    bool is_overtaken = false;

    [[nodiscard]] bool is_deletion() const { return awaited == wire::smc::LlcType::kLlcDeleteRkey; }
  };

  void begin_confirmation(LinkId carrier);
  void begin_deletion(LinkId carrier);
  void on_confirm_reply(bool negative, bool retry);
  void conclude(bool has_succeeded);
  void repeat();
  bool& has_timed_out(const Exchange& exchange);
  void learn_keys(std::span<const wire::smc::LinkKey> keys);
  /// Counts a reply that it does not await.
  bool awaits(LinkId link, wire::smc::LlcType type, std::optional<u32> first_key);

  Roster& roster_;
  std::deque<RmbId> to_confirm_;
  std::deque<RmbId> to_delete_;
  std::map<RmbId, Verdict> unconfirmed_;
  std::optional<Exchange> exchange_;
  std::vector<RmbId> judged_;
  std::vector<RmbId> undeleted_;
  bool has_confirmation_timed_out_ = false;
  bool has_deletion_timed_out_ = false;
  /// After a request to retry. It doubles, since the peer's change of links may take seconds.
  Time pause_ = kFirstPause;
  std::optional<Time> paused_until_;
  /// The peer's RMB that its continuations speak of.
  std::shared_ptr<Token> continued_;
};

}  // namespace qedsim::smc
