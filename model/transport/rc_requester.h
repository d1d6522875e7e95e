// The requester of a reliable connection (IBTA vol. 1, 9.7): which PSN to send next, and how each
// ACK, NAK or response affects the send queue. It is plain data, so that it can be stored in a QP
// context. The cursor is the next request to send; see SendQueueState.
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
  u8 rnr;  ///< 7 means unlimited retries.
};

/// One packet of the request at the cursor. For a READ, the packet requests all responses from
/// number `index` on.
struct PacketPlan {
  Psn psn;
  Psn end;  ///< The first PSN after those that the packet occupies.
  u32 index;
  bool last;
  bool ack_request;
  bool is_resend;
};

/// The effects of an ACK, a NAK, a response or a timeout, for the caller to act on.
struct Reaction {
  /// At least one more packet has been acknowledged.
  bool progressed = false;
  /// The cursor has moved, so the request at it must be fetched again.
  bool cursor_moved = false;
  /// The requester has rewound, to retransmit packets.
  bool retried = false;
  /// After an RNR NAK: how long the requester must wait before it sends again.
  std::optional<Time> rnr_delay;
  /// If this is not `kOk`, the oldest request has failed, and so has the connection.
  hsi::RequesterStatus failure = hsi::RequesterStatus::kOk;
};

/// The delay that an RNR NAK's timer field asks for (IBTA vol. 1, 9.7.5.2.8).
Time rnr_delay_of(u8 code);

class RcRequester {
 public:
  static RcRequester starting_at(Psn first);

  [[nodiscard]] Psn unacknowledged_psn() const { return unacknowledged_; }
  [[nodiscard]] Psn next_new_psn() const { return never_sent_; }
  /// The number of outstanding requests that need a response, such as READs and atomics.
  [[nodiscard]] u8 reads() const { return reads_; }
  [[nodiscard]] const LossRecovery::Requester& recovery() const { return recovery_; }

  /// Whether PSNs, credits and recovery let the request at the cursor send a packet now.
  [[nodiscard]] bool may_send(const SendQueueState& queue, RequestShape shape) const;
  /// Plans the next packet. It requests an ACK if it is the last of its message, or at every
  /// `ack_interval`th packet within the message.
  PacketPlan send(SendQueueState& queue, RequestShape shape, u32 ack_interval);
  /// Moves the cursor past a local request, such as a bind. The caller executes the request only
  /// the first time that the cursor reaches it.
  Reaction pass_local(SendQueueState& queue, RequestShape shape);

  /// Whether an ACK or a response is outstanding, so that the ACK timer should run.
  [[nodiscard]] bool awaits_answer() const { return answer_due_ != unacknowledged_; }
  [[nodiscard]] bool is_outstanding(Psn psn) const;

  Reaction on_ack(SendQueueState& queue, Psn psn, const wire::Aeth& aeth, RetryLimits limits);
  /// Call this after `on_ack` if the requester obeys end-to-end credits (9.7.7.2).
  void take_credits(const SendQueueState& queue, Psn psn, const wire::Aeth& aeth);
  Reaction on_timeout(SendQueueState& queue, RetryLimits limits);

  /// Whether a response at `psn` is the next one expected for the READ that starts at `first`.
  [[nodiscard]] bool is_due(Psn psn, Psn first) const {
    return psn == first || psn == unacknowledged_;
  }
  /// Treats a response as an ACK of all earlier PSNs. If it is the expected response, sets `index`
  /// to its packet number within the oldest request, and the caller continues with
  /// `accept_read_response`.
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
  Psn answer_due_;  ///< The PSN after the latest packet that requested an ACK or a response.
  LossRecovery::Requester recovery_;
  i32 credits_;
  u16 receives_needed_;  ///< The receive WQEs that the outstanding requests consume.
  u8 reads_;
  u8 rnr_retries_;
  bool has_credit_count_;
  /// The newest request was started without credit, so nothing more is sent until its first packet
  /// is acknowledged.
  bool probing_;
};

}  // namespace qedsim::transport
