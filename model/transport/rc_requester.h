// What the requester of a reliable connection does however it recovers from a loss (IBTA vol. 1,
// 9.7): it gives requests their PSNs, obeys credits and RNR NAKs, and completes requests in order.
// It is plain data, so that it can be stored in a QP context. The cursor is the next request to
// send; see SendQueueState.
#pragma once

#include <optional>

#include "hal/base/units.h"
#include "hal/hsi/cqe.h"
#include "hal/wire/roce/bth.h"
#include "model/transport/psn.h"
#include "model/transport/send_queue_state.h"

namespace qedsim::transport {

struct RetryLimits {
  u8 transport;
  u8 rnr;  ///< 7 means unlimited retries.
};

/// One packet of the request at the cursor. For a READ, the packet requests the responses from
/// number `index` up to `end`.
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
  /// The requester has decided to retransmit packets.
  bool retried = false;
  /// After an RNR NAK: how long the requester must wait before it sends again.
  std::optional<Time> rnr_delay;
  /// If this is not `kOk`, the oldest request has failed, and so has the connection.
  hsi::RequesterStatus failure = hsi::RequesterStatus::kOk;
};

/// The delay that an RNR NAK's timer field asks for (IBTA vol. 1, 9.7.5.2.8).
Time rnr_delay_of(u8 code);

/// The base of `GoBackNRequester` and `SelectiveRequester`.
class RcRequester {
 public:
  [[nodiscard]] Psn unacknowledged_psn() const { return unacknowledged_; }
  [[nodiscard]] Psn next_new_psn() const { return never_sent_; }
  /// The number of outstanding requests that need a response, such as READs and atomics.
  [[nodiscard]] u8 reads() const { return reads_; }
  [[nodiscard]] bool is_outstanding(Psn psn) const {
    return psn - unacknowledged_ < never_sent_ - unacknowledged_;
  }
  /// Whether an ACK or a response is outstanding, so that the ACK timer should run.
  [[nodiscard]] bool awaits_answer() const { return answer_due_ != unacknowledged_; }

  /// Call this after `on_ack` if the requester obeys end-to-end credits (9.7.7.2).
  void take_credits(const SendQueueState& queue, Psn psn, const wire::Aeth& aeth);

 protected:
  static hsi::RequesterStatus status_of(wire::NakCode code);

  void start_at(Psn first);
  /// Whether PSNs and credits let the request at the cursor send the packet at `next_`.
  [[nodiscard]] bool has_psns_and_credit(const SendQueueState& queue, RequestShape shape) const;
  void begin(SendQueueState& queue, RequestShape shape);
  /// Counts so many more PSNs of the oldest request as done, and completes it with its last.
  void acknowledge(SendQueueState& queue, u32 packets, Reaction& reaction);
  void retire_oldest(SendQueueState& queue);
  /// Counts an RNR NAK. Returns false if that was one too many.
  bool may_retry_after_rnr(RetryLimits limits);

  Psn oldest_psn_;  ///< The first PSN of the oldest request.
  Psn cursor_psn_;  ///< The first PSN of the request at the cursor.
  Psn unacknowledged_;
  Psn next_;
  Psn never_sent_;
  Psn answer_due_;  ///< The PSN after the latest packet that requested an ACK or a response.
  /// The newest request was started without credit, so nothing more is sent until its first packet
  /// is acknowledged.
  bool probing_;

 private:
  [[nodiscard]] bool lacks_credit(RequestShape shape) const {
    return shape.kind == RequestKind::kNeedsReceive && has_credit_count_ && credits_ <= 0;
  }

  bool has_credit_count_;
  u8 reads_;
  u8 rnr_retries_;
  i32 credits_;
  u16 receives_needed_;  ///< The receive WQEs that the outstanding requests consume.
};

}  // namespace qedsim::transport
