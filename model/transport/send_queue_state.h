// How far a send queue has come, on either transport: which requests are posted, begun and
// complete, and whether a fence holds the next one back.
#pragma once

#include "hal/base/ring.h"
#include "hal/hsi/wqe_elements.h"

namespace qedsim::transport {

enum class RequestKind : u32 {
  kAcknowledged,
  kNeedsReceive,   ///< Acknowledged too, and it takes one of the responder's receive WQEs.
  kDrawsResponse,  ///< A READ, an atomic or a flush: one packet, which only its responses complete.
  kLocal,          ///< It has no packets, and is complete when all before it are.
};

/// What must be remembered of a request from its first packet to its completion.
struct RequestShape {
  u32 packets : 24;  ///< The PSNs that it takes on RoCE.
  u32 elements : 5;  ///< Its length in the send queue.
  RequestKind kind : 2;
  u32 signalled : 1;

  [[nodiscard]] bool draws_response() const { return kind == RequestKind::kDrawsResponse; }
  bool operator==(const RequestShape&) const = default;
};

/// Requests are numbered modulo 2^16, with completed <= cursor <= posted. The cursor is at the
/// request to be sent next. A whole send queue may be in flight, which no context has room for, so
/// this is kept beside the context.
class SendQueueState {
 public:
  [[nodiscard]] u16 completed() const { return completed_; }
  [[nodiscard]] u16 cursor() const { return cursor_; }
  [[nodiscard]] u16 posted() const { return posted_; }
  [[nodiscard]] u16 outstanding() const { return static_cast<u16>(posted_ - completed_); }
  /// The elements of all requests before the cursor.
  [[nodiscard]] u64 cursor_position() const { return cursor_position_; }
  /// Whether the request at the cursor has yet to be begun.
  [[nodiscard]] bool cursor_is_new() const { return cursor_ == begun_; }
  /// Whether every request that has been begun is complete.
  [[nodiscard]] bool is_drained() const { return completed_ == begun_; }
  /// The oldest request that has been begun and is not complete.
  [[nodiscard]] RequestShape oldest() const { return in_flight_.front(); }

  /// Whether the request at the cursor must wait for earlier ones, because of a fence or the ORD.
  /// `reads` is the number of requests that still await their responses.
  [[nodiscard]] bool must_wait(const hsi::WqeControl& request, u32 reads, u32 max_reads) const;
  /// False if a request that is fetched again is not what was sent the first time.
  [[nodiscard]] bool is_unchanged(RequestShape shape) const {
    return cursor_is_new() || shape == in_flight_[static_cast<u16>(cursor_ - completed_)];
  }

  void post(u16 posted) { posted_ = posted; }
  /// Puts the request at the cursor in flight. It must be new.
  void begin(RequestShape shape);
  /// Moves the cursor to the next request.
  void advance(RequestShape shape);
  /// Moves the cursor to the oldest request that is not complete. Returns whether it has moved.
  bool rewind();
  RequestShape complete_oldest();
  /// Whether a signalled request has completed since this was last asked.
  bool take_signalled() { return std::exchange(has_signalled_, false); }
  /// After a failure: counts all requests before number `end` as complete, and sends no more.
  void abandon_until(u16 end);

 private:
  Ring<RequestShape> in_flight_;
  u64 completed_position_ = 0;
  u64 cursor_position_ = 0;
  u16 completed_ = 0;
  u16 cursor_ = 0;
  u16 begun_ = 0;
  u16 posted_ = 0;
  bool has_signalled_ = false;
};

}  // namespace qedsim::transport
