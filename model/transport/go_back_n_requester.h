#pragma once

#include "model/transport/go_back_n.h"
#include "model/transport/rc_requester.h"

namespace qedsim::transport {

/// IBTA's requester. It answers a NAK, a missing response or a timeout by moving the cursor back to
/// the oldest packet that is not acknowledged.
class GoBackNRequester : public RcRequester {
 public:
  static GoBackNRequester starting_at(Psn first);

  [[nodiscard]] const GoBackN::Requester& recovery() const { return recovery_; }

  /// Whether PSNs, credits and recovery let the request at the cursor send a packet now.
  [[nodiscard]] bool may_send(const SendQueueState& queue, RequestShape shape) const;
  /// Plans the next packet. It requests an ACK if it is the last of its message, or at every
  /// `ack_interval`th packet within the message.
  PacketPlan send(SendQueueState& queue, RequestShape shape, u32 ack_interval);
  /// Moves the cursor past a local request, such as a bind. The caller executes the request only
  /// the first time that the cursor reaches it.
  Reaction pass_local(SendQueueState& queue, RequestShape shape);

  Reaction on_ack(SendQueueState& queue, Psn psn, const wire::Aeth& aeth, RetryLimits limits);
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
  void retire_locals(SendQueueState& queue, Reaction& reaction);
  bool acknowledge_until(SendQueueState& queue, Psn end, Reaction& reaction);
  void advance(SendQueueState& queue, u32 packets, Reaction& reaction);
  void seek_to_unacknowledged(SendQueueState& queue, Reaction& reaction);
  void recover(SendQueueState& queue, RetryAction action, Reaction& reaction);
  void back_off(SendQueueState& queue, u8 timer, RetryLimits limits, Reaction& reaction);

  GoBackN::Requester recovery_;
};

}  // namespace qedsim::transport
