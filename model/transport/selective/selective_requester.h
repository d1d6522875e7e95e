#pragma once

#include "hal/wire/roce/roce.h"
#include "model/transport/rc_requester.h"
#include "model/transport/selective/loss_detector.h"
#include "model/transport/selective/write_order.h"

namespace qedsim::transport {

/// The requester of selective repeat. It keeps a bit for each outstanding PSN, sends only lost
/// requests again, and asks again only for lost responses. To do so it moves the cursor to the
/// request concerned, and then back to the newest.
///
/// Its packets are grouped in rounds, and the responder echoes the round of the latest that it has
/// seen. A round ends with its first echo, which measures the round trip and shows that all that
/// was sent in earlier rounds should have arrived.
///
/// selective_requester.cpp sends, and selective_answers.cpp takes answers and timeouts.
class SelectiveRequester : public RcRequester {
 public:
  struct Plan : PacketPlan {
    u8 round;
    bool is_repair;
    wire::Peth placement;
    bool cursor_moved;
  };

  /// What the timeout depends on.
  struct Patience {
    Time ack_timeout;  ///< 0 for none.
    u8 retry_count;
    /// When the latest packet that asks for an answer was built, and when it left the port. Time
    /// within this NIC does not count.
    Time asked;
    std::optional<Time> departed;
  };

  /// No request packet is sent while `window` PSNs are outstanding.
  static SelectiveRequester starting_at(Psn first, u32 window);

  [[nodiscard]] bool may_send(const SendQueueState& queue, RequestShape shape) const;
  /// Plans a packet of the request at the cursor, which `traits` and `range` describe.
  Plan send(SendQueueState& queue, RequestShape shape, wire::OperationTraits traits,
            const wire::Reth& range, u32 ack_interval, Time now);
  Reaction pass_local(SendQueueState& queue, RequestShape shape);

  /// `sack` is the ACK's payload.
  Reaction on_ack(SendQueueState& queue, const wire::TransportHeaders& headers, ByteView sack,
                  RetryLimits limits, Time now);
  /// Whether a response with this PSN would be new, and can be recorded.
  [[nodiscard]] bool awaits_response(Psn psn) const;
  /// Whether the response with this PSN, which is outstanding, has been placed.
  [[nodiscard]] bool has_response(Psn psn) const {
    return is_executed(psn) && settled_.test(offset_of(psn));
  }
  /// Takes any response. If it is awaited, `status` says whether the caller has placed it.
  Reaction on_response(SendQueueState& queue, const wire::Bth& bth, hsi::RequesterStatus status,
                       Time now);
  /// These responses have been overwritten, and must be asked for again.
  void forget_responses(Psn first, u32 count);

  /// When `on_alarm` must next be called, or `kForever`.
  [[nodiscard]] Time alarm(const Patience& patience, Time now) const;
  [[nodiscard]] bool has_timed_out(const Patience& patience, Time now) const {
    return timeout_due(patience, now) <= now;
  }
  Reaction on_alarm(SendQueueState& queue, const Patience& patience, Time now);

 private:
  [[nodiscard]] u32 offset_of(Psn psn) const { return psn - unacknowledged_; }
  [[nodiscard]] bool is_executed(Psn psn) const { return offset_of(psn) < offset_of(executed_); }
  [[nodiscard]] bool is_resending() const { return next_ != never_sent_; }
  [[nodiscard]] std::optional<LossDetector::Run> next_resend() const;
  void plan_resend(RequestShape shape, Plan& plan);
  void plan_new(SendQueueState& queue, RequestShape shape, u32 ack_interval, Plan& plan);
  bool begin_round(Time now);
  bool aim(SendQueueState& queue);
  bool seek_to_next(SendQueueState& queue);

  bool execute_until(const SendQueueState& queue, Psn end);
  void on_rnr_nak(const wire::TransportHeaders& headers, RetryLimits limits, Reaction& reaction);
  void fail_at(Psn psn, hsi::RequesterStatus status);
  void on_progress(Time now);
  void on_echo(u8 round, u32 requests_end, u32 responses_end, Time now);
  void on_needless_resend();
  void conclude(SendQueueState& queue, Time now, Reaction& reaction);
  void retire(SendQueueState& queue, Reaction& reaction);
  [[nodiscard]] Time timeout(const Patience& patience) const;
  [[nodiscard]] Time timeout_due(const Patience& patience, Time now) const;

  Psn executed_;  ///< The responder's expected PSN, as far as is known.
  /// From the oldest unacknowledged PSN on. From `executed_` on, a bit says that the request has
  /// arrived. Before it, a bit says that the PSN needs no response or has had it.
  PsnBitmap settled_;
  LossDetector requests_;
  LossDetector responses_;
  WriteOrder order_;
  RoundTrip path_;
  Time round_began_;
  Time progressed_;
  Time silence_;  ///< The sum of the timeouts since the last progress.
  /// If not OK, the request that has PSN `failed_` fails as soon as it is the oldest.
  Psn failed_;
  hsi::RequesterStatus failure_;
  u8 round_;
  u16 window_;
  // How many requests need a receive WQE, of those before the oldest and before the cursor.
  u16 oldest_receive_;
  u16 cursor_receive_;
  u8 backoff_;
  bool is_refused_;  ///< The request at `executed_` has drawn an RNR NAK, in round `refused_in_`.
  u8 refused_in_;
  bool awaits_echo_;
  bool must_probe_;  ///< The oldest unacknowledged packet is to be sent again, lost or not.
  /// Lost resends are repeated once for each progress or timeout, so that a packet which can never
  /// pass does not keep the path busy.
  bool may_repeat_;
  bool has_widened_;  ///< A needless resend has widened the reorder window in this round.
};

}  // namespace qedsim::transport
