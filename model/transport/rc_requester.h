// The requester of a reliable connection (IBTA vol. 1, 9.7): which PSN to send next, and what each
// answer means for the send queue. It is plain data, so that it can live in a QP context.
#pragma once

#include <optional>

#include "hal/hsi/cqe.h"
#include "hal/wire/roce/bth.h"
#include "model/transport/loss_recovery.h"
#include "model/transport/psn.h"
#include "model/transport/send_queue_state.h"

namespace qedsim::transport {

struct RetryLimits {
  u8 transport;
  u8 rnr;  ///< 7 is without limit.
};

/// One packet of the request at the cursor. For a READ, it asks for all from `index` on.
struct PacketPlan {
  Psn psn;
  Psn end;  ///< Just after the PSNs that it takes.
  u32 index;
  bool last;
  bool ack_request;
  bool is_resend;
};

/// What an answer or a timeout has brought about.
struct Reaction {
  bool progressed = false;
  /// The cursor has moved, so the request at it must be fetched again.
  bool cursor_moved = false;
  /// It moved back, to send packets again.
  bool retried = false;
  /// Nothing may be sent for this long.
  std::optional<Time> rnr_delay;
  /// If not OK, the oldest request has failed, and with it the connection.
  hsi::RequesterStatus failure = hsi::RequesterStatus::kOk;
};

/// The delay that an RNR NAK's timer field asks for (IBTA vol. 1, 9.7.5.2.8).
Time rnr_delay_of(u8 code);

class RcRequester {
 public:
  static RcRequester starting_at(Psn first);

  [[nodiscard]] Psn unacknowledged_psn() const { return unacknowledged_; }
  [[nodiscard]] Psn next_new_psn() const { return never_sent_; }
  /// The requests in flight that draw a response.
  [[nodiscard]] u8 reads() const { return reads_; }
  [[nodiscard]] const LossRecovery::Requester& recovery() const { return recovery_; }

  /// Whether PSNs, credits and recovery let the request at the cursor send a packet now.
  [[nodiscard]] bool may_send(const SendQueueState& queue, RequestShape shape) const;
  /// Asks for an ACK on the last packet of a message, and on every `ack_interval`th within one.
  PacketPlan send(SendQueueState& queue, RequestShape shape, u32 ack_interval);
  /// Moves the cursor past a local request, which the caller carries out only if it is new.
  Reaction pass_local(SendQueueState& queue, RequestShape shape);

  /// Whether an answer is owed, so that the ACK timer should run.
  [[nodiscard]] bool awaits_answer() const { return answer_due_ != unacknowledged_; }
  [[nodiscard]] bool is_outstanding(Psn psn) const;

  Reaction on_ack(SendQueueState& queue, Psn psn, const wire::Aeth& aeth, RetryLimits limits);
  /// After `on_ack`, for a requester that obeys end-to-end credits (9.7.7.2).
  void take_credits(const SendQueueState& queue, Psn psn, const wire::Aeth& aeth);
  Reaction on_timeout(SendQueueState& queue, RetryLimits limits);

  /// Whether a response at `psn` would be the one due for the READ that starts at `first`.
  [[nodiscard]] bool is_due(Psn psn, Psn first) const {
    return psn == first || psn == unacknowledged_;
  }
  /// Takes a response as an ACK of all before it. If it is the one due, `index` is set to its
  /// place in the oldest request, and the caller goes on with `accept_read_response`.
  Reaction on_read_response(SendQueueState& queue, Psn psn, RetryLimits limits,
                            std::optional<u32>& index);
  void accept_read_response(SendQueueState& queue, Reaction& reaction);

 private:
  [[nodiscard]] bool lacks_credit(RequestShape shape) const {
    return shape.kind == RequestKind::kNeedsReceive && has_credit_count_ && credits_ <= 0;
  }
  void begin(SendQueueState& queue, RequestShape shape);
  void retire_oldest(SendQueueState& queue);
  void retire_locals(SendQueueState& queue, Reaction& reaction);
  bool acknowledge_until(SendQueueState& queue, Psn end, Reaction& reaction);
  void advance(SendQueueState& queue, u32 packets, Reaction& reaction);
  void seek_to_unacknowledged(SendQueueState& queue, Reaction& reaction);
  void recover(SendQueueState& queue, RetryAction action, Reaction& reaction);
  void back_off(SendQueueState& queue, u8 timer, RetryLimits limits, Reaction& reaction);

  Psn oldest_psn_;  ///< The first PSN of the oldest request.
  Psn cursor_psn_;  ///< The first PSN of the request at the cursor.
  Psn unacknowledged_;
  Psn next_;
  Psn never_sent_;
  Psn answer_due_;  ///< Just after the latest packet that asked for an answer.
  LossRecovery::Requester recovery_;
  i32 credits_;
  u16 receives_needed_;  ///< By the requests in flight.
  u8 reads_;
  u8 rnr_retries_;
  bool has_credit_count_;
  /// The newest request was begun without credit, so its first packet must be answered first.
  bool probing_;
};

}  // namespace qedsim::transport
