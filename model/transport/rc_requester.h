// The requester of a reliable connection (IBTA vol. 1, 9.7): what to send next, and what each
// answer means. Recovery is go-back-N. It is plain data, so that it can live in a QP context.
#pragma once

#include <optional>

#include "hal/base/ring.h"
#include "hal/base/units.h"
#include "hal/hsi/cqe.h"
#include "hal/wire/roce/bth.h"
#include "model/transport/psn.h"

namespace qedsim::transport {

enum class RequestKind : u32 {
  kAcknowledged,
  kNeedsReceive,   ///< Acknowledged too, and it takes one of the responder's receive WQEs.
  kDrawsResponse,  ///< A READ, an atomic or a flush: one packet, which only its responses complete.
  kLocal,          ///< It has no packets, and is complete when all before it are.
};

/// What must be remembered of a request from its first packet to its completion.
struct RequestShape {
  u32 packets : 24;
  u32 elements : 5;  ///< Its length in the send queue.
  RequestKind kind : 2;
  u32 signalled : 1;

  [[nodiscard]] bool draws_response() const { return kind == RequestKind::kDrawsResponse; }
  bool operator==(const RequestShape&) const = default;
};

/// The requests that have been begun and are not complete, oldest first. That may be a whole send
/// queue, which no context has room for, so the caller keeps them beside it.
using RequestsInFlight = Ring<RequestShape>;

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
  /// A signalled request has completed.
  bool report = false;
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
  /// Once a QP has timed out, each retry sends this many packets and then waits for progress. If
  /// the first is lost the rest are useless, and only fill the queue for others.
  static constexpr u32 kRetryWindow = 256;

  static RcRequester starting_at(Psn first);

  // Requests are numbered modulo 2^16: completed <= cursor <= posted.
  [[nodiscard]] u16 completed() const { return completed_; }
  [[nodiscard]] u16 cursor() const { return cursor_; }
  [[nodiscard]] u16 posted() const { return posted_; }
  /// The elements of all requests before the cursor.
  [[nodiscard]] u64 cursor_position() const { return cursor_position_; }
  [[nodiscard]] Psn unacknowledged_psn() const { return unacknowledged_; }
  [[nodiscard]] Psn next_new_psn() const { return never_sent_; }
  /// Whether the request at the cursor has never had a packet sent.
  [[nodiscard]] bool cursor_is_new() const { return cursor_ == begun_; }
  /// Whether every request that has been begun is complete.
  [[nodiscard]] bool is_drained() const { return completed_ == begun_; }

  /// Takes a doorbell's count. False if it is behind the last, or further ahead than a ring holds.
  bool post(u16 posted);

  /// Whether the request at the cursor may send a packet now.
  [[nodiscard]] bool may_send(RequestShape shape, bool fenced, u8 max_reads) const;
  /// False if a request that is fetched again is no longer what was sent.
  [[nodiscard]] bool is_unchanged(const RequestsInFlight& requests, RequestShape shape) const;
  /// Asks for an ACK on the last packet of a message, and on every `ack_interval`th within one.
  /// From a retry until the next progress every packet asks, so that whichever of them arrives
  /// tells how far the responder has come.
  PacketPlan send(RequestsInFlight& requests, RequestShape shape, u32 ack_interval);
  /// Moves the cursor past a local request, which the caller carries out only if it is new.
  Reaction pass_local(RequestsInFlight& requests, RequestShape shape);

  /// Whether an answer is owed, so that the ACK timer should run.
  [[nodiscard]] bool awaits_answer() const;
  [[nodiscard]] bool is_outstanding(Psn psn) const;

  Reaction on_ack(RequestsInFlight& requests, Psn psn, const wire::Aeth& aeth, RetryLimits limits);
  /// After `on_ack`, for a requester that obeys end-to-end credits (9.7.7.2).
  void take_credits(const RequestsInFlight& requests, Psn psn, const wire::Aeth& aeth);
  Reaction on_timeout(RetryLimits limits);
  /// The most that the caller should add to the ACK timeout, at random. It is 0 unless the path is
  /// known to carry some packets and lose others, as a full queue does. Senders that share that
  /// queue would otherwise all come back at once, time after time.
  [[nodiscard]] Cycle longest_backoff(Cycle timeout) const;

  /// Whether a response at `psn` would be the one due for the READ that starts at `first`.
  [[nodiscard]] bool is_due(Psn psn, Psn first) const {
    return psn == first || psn == unacknowledged_;
  }
  /// Takes a response as an ACK of all before it. If it is the one due, `index` is set to its
  /// place in the oldest request, and the caller goes on with `accept_read_response`.
  Reaction on_read_response(RequestsInFlight& requests, Psn psn, RetryLimits limits,
                            std::optional<u32>& index);
  void accept_read_response(RequestsInFlight& requests, Reaction& reaction);

  /// After a failure: counts the oldest request, or all that are posted, as completed.
  void abandon_oldest() { ++completed_; }
  void abandon_all() { completed_ = posted_; }

 private:
  [[nodiscard]] bool lacks_credit(RequestShape shape) const {
    return shape.kind == RequestKind::kNeedsReceive && has_credit_count_ && credits_ <= 0;
  }
  void begin(RequestsInFlight& requests, RequestShape shape);
  void retire_oldest(RequestsInFlight& requests, Reaction& reaction);
  void retire_locals(RequestsInFlight& requests, Reaction& reaction);
  bool acknowledge_until(RequestsInFlight& requests, Psn end, Reaction& reaction);
  void advance(RequestsInFlight& requests, u32 packets, Reaction& reaction);
  void seek_to_unacknowledged(Reaction& reaction);
  void retry(RetryLimits limits, Reaction& reaction);
  void retry_once(RetryLimits limits, Reaction& reaction);
  void back_off(u8 timer, RetryLimits limits, Reaction& reaction);

  u64 completed_position_;
  u64 cursor_position_;
  Psn oldest_psn_;  ///< The first PSN of the oldest request.
  Psn cursor_psn_;  ///< The first PSN of the request at the cursor.
  Psn unacknowledged_;
  Psn next_;
  Psn never_sent_;
  Psn answer_due_;  ///< Just after the latest packet that asked for an answer.
  i32 credits_;
  u16 completed_;
  u16 cursor_;
  u16 begun_;
  u16 posted_;
  u16 receives_needed_;  ///< By the requests in flight.
  u8 reads_;
  u8 retries_;
  u8 rnr_retries_;
  bool recovering_;
  bool has_seen_gap_;   ///< Since the last progress.
  bool has_timed_out_;  ///< Since the send queue was last empty.
  bool has_credit_count_;
  /// The newest request was begun without credit, so its first packet must be answered first.
  bool probing_;
};

}  // namespace qedsim::transport
