// How a reliable connection recovers from a lost packet. `RcRequester` and `RcResponder` keep the
// PSNs and notice gaps and timeouts. What follows from them is decided here and nowhere else.
#pragma once

#include <algorithm>
#include <utility>

#include "hal/base/units.h"

namespace qedsim::transport {

/// What a requester does about a loss.
enum class RetryAction {
  kWait,    ///< Nothing, because a retry for this loss is already under way.
  kGoBack,  ///< Send everything again from the oldest unacknowledged packet.
  kGiveUp,  ///< The retries have run out.
};

/// What a responder does with a packet that is ahead of the one it expects.
enum class GapAction { kSendNak, kDrop };

/// IBTA's scheme: the responder drops all that follows a gap, and the requester sends it again.
/// Both sides are plain data that start as zeros, so that they can live in a QP context.
struct GoBackN {
  class Requester {
   public:
    /// Once a QP has timed out, each retry sends this many packets and then waits for progress. If
    /// the first is lost the rest are useless, and only fill the queue for others.
    static constexpr u32 kRetryWindow = 256;

    /// Whether another packet may follow `unacknowledged` ones.
    [[nodiscard]] bool may_send(u32 unacknowledged) const {
      return !is_recovering_ || !has_timed_out_ || unacknowledged < kRetryWindow;
    }
    /// From a retry until the next progress every packet asks for an ACK, so that whichever of
    /// them arrives tells how far the responder has come.
    [[nodiscard]] bool wants_every_ack() const { return is_recovering_; }
    /// The most that should be added to the ACK timeout, at random. It is 0 unless the path is
    /// known to carry some packets and lose others, as a full queue does. Senders that share that
    /// queue would otherwise all come back at once, time after time.
    [[nodiscard]] Cycle longest_backoff(Cycle timeout) const {
      // It grows by half a timeout with each retry, until the whole wait is four timeouts.
      constexpr u8 kMostHalves = 6;
      return has_seen_gap_ ? timeout * std::min(retries_, kMostHalves) / 2 : 0;
    }

    /// A NAK or a missing response has shown a gap. One loss is followed by many answers out of
    /// sequence, which must not each use up a retry.
    RetryAction on_gap(u8 retry_limit) {
      has_seen_gap_ = true;
      return is_recovering_ ? RetryAction::kWait : retry(retry_limit);
    }
    RetryAction on_timeout(u8 retry_limit) {
      has_timed_out_ = true;
      return retry(retry_limit);
    }
    /// An RNR NAK shows that the responder is there.
    void on_rnr_nak() { retries_ = 0; }
    void on_progress() {
      retries_ = 0;
      is_recovering_ = has_seen_gap_ = false;
    }
    void on_queue_empty() { has_timed_out_ = false; }

   private:
    RetryAction retry(u8 retry_limit) {
      if (retries_ >= retry_limit) return RetryAction::kGiveUp;
      ++retries_;
      is_recovering_ = true;
      return RetryAction::kGoBack;
    }

    u8 retries_;
    bool is_recovering_;  ///< From a retry until the next progress.
    bool has_seen_gap_;   ///< Since the last progress.
    bool has_timed_out_;  ///< Since the send queue was last empty.
  };

  class Responder {
   public:
    /// There is one NAK for each gap, since a further one would rewind the requester again.
    GapAction on_gap() {
      return std::exchange(awaits_resend_, true) ? GapAction::kDrop : GapAction::kSendNak;
    }
    /// An RNR NAK makes the requester go back too, so what follows it needs no NAK of its own.
    void on_rnr_nak() { awaits_resend_ = true; }
    void on_progress() { awaits_resend_ = false; }

   private:
    bool awaits_resend_;
  };
};

/// The policy of a qed.
using LossRecovery = GoBackN;

}  // namespace qedsim::transport
