// The progress of a send queue, on RoCE or iWARP: which requests are posted, started and complete,
// and whether a fence blocks the next request.
#pragma once

#include "hal/base/ring.h"
#include "hal/hsi/wqe_elements.h"

namespace qedsim::transport {

enum class RequestKind : u32 {
  /// An ACK completes the request.
  kAcknowledged,
  kNeedsReceive,   ///< Like `kAcknowledged`, and it consumes one of the responder's receive WQEs.
  kDrawsResponse,  ///< A READ, an atomic or a flush: one packet, which only its responses complete.
  kLocal,          ///< It sends no packets, and completes when all earlier requests have.
};

/// What must be remembered of a request from its first packet to its completion.
struct RequestShape {
  u32 packets : 24;  ///< How many PSNs the request occupies on RoCE.
  u32 elements : 5;  ///< How many send queue elements the WQE occupies.
  RequestKind kind : 2;
  u32 signalled : 1;

  [[nodiscard]] bool draws_response() const { return kind == RequestKind::kDrawsResponse; }
  bool operator==(const RequestShape&) const = default;
};

/// Requests are numbered modulo 2^16, with completed <= cursor <= posted. The cursor is the number
/// of the next request to send. A whole send queue may be in flight, which is too much state for a
/// QP context, so this object is stored outside the context.
class SendQueueState {
 public:
  [[nodiscard]] u16 completed() const { return completed_; }
  [[nodiscard]] u16 cursor() const { return cursor_; }
  [[nodiscard]] u16 posted() const { return posted_; }
  [[nodiscard]] u16 outstanding() const { return static_cast<u16>(posted_ - completed_); }
  /// The total number of send queue elements in all requests before the cursor.
  [[nodiscard]] u64 cursor_position() const { return cursor_position_; }
  /// Whether the request at the cursor has never been started, so it is not a retransmission.
  [[nodiscard]] bool cursor_is_new() const { return cursor_ == begun_; }
  /// Whether every request that has been begun is complete.
  [[nodiscard]] bool is_drained() const { return completed_ == begun_; }
  /// The oldest request that has been begun and is not complete.
  [[nodiscard]] RequestShape oldest() const { return in_flight_.front(); }
  /// The request at the cursor, which must not be new.
  [[nodiscard]] RequestShape at_cursor() const {
    return in_flight_[static_cast<u16>(cursor_ - completed_)];
  }
  /// The requests that have been begun and are not complete, from the oldest on.
  [[nodiscard]] const Ring<RequestShape>& in_flight() const { return in_flight_; }

  /// Whether the request at the cursor must wait for earlier ones, because of a fence or the ORD.
  /// `reads` is the number of requests that still await their responses.
  [[nodiscard]] bool must_wait(const hsi::WqeControl& request, u32 reads, u32 max_reads) const;
  /// Returns false if a WQE that is fetched again differs in shape from what was first sent.
  [[nodiscard]] bool is_unchanged(RequestShape shape) const {
    return cursor_is_new() || shape == at_cursor();
  }

  void post(u16 posted) { posted_ = posted; }
  /// Puts the request at the cursor in flight. It must be new.
  void begin(RequestShape shape);
  /// Moves the cursor to the next request.
  void advance(RequestShape shape);
  /// Moves the cursor to the oldest request that is not complete. Returns whether it has moved.
  bool rewind();
  /// Moves the cursor so many requests past the oldest, at most to the first new one. Returns
  /// whether it has moved.
  bool seek(u32 requests);
  RequestShape complete_oldest();
  /// Whether a signalled request has completed since the last call.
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
