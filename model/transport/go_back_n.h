// The decisions of go-back-N: whether to NAK, resend or give up, and how much to resend at once.
// `GoBackNRequester` and `RcResponder` track the PSNs and detect gaps and timeouts.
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

/// IBTA's scheme: the responder drops every packet after a gap, and the requester retransmits from
/// the gap on. Both sides are plain data that start as zeros, so that they can be stored in a QP
/// context.
struct GoBackN {
  class Requester {
   public:
    /// Once a QP has timed out, each retry sends at most this many packets and then waits for an
    /// ACK of new data. If the first packet is lost the rest are useless, and only take queue space
    /// from other flows.
    static constexpr u32 kRetryWindow = 256;

    /// Whether another packet may be sent while `unacknowledged` packets are outstanding.
    [[nodiscard]] bool may_send(u32 unacknowledged) const {
      return !is_recovering_ || !has_timed_out_ || unacknowledged < kRetryWindow;
    }
    /// From a retry until new data is acknowledged, every packet requests an ACK. Any packet that
    /// arrives then makes the responder report its position.
    [[nodiscard]] bool wants_every_ack() const { return is_recovering_; }
    /// The upper bound of the random delay to add to the ACK timeout. It is 0 unless the path is
    /// known to deliver some packets and drop others, as a full queue does. Without the delay,
    /// senders that share that queue would all retry at the same moment, again and again.
    [[nodiscard]] Cycle longest_backoff(Cycle timeout) const {
      // The bound grows by half a timeout with each retry, until the whole wait is four timeouts.
      constexpr u8 kMostHalves = 6;
      return has_seen_gap_ ? timeout * std::min(retries_, kMostHalves) / 2 : 0;
    }

    /// Called when a NAK or a missing response reveals a gap. One loss causes many out-of-sequence
    /// responses, which must not each use up a retry.
    RetryAction on_gap(u8 retry_limit) {
      has_seen_gap_ = true;
      return is_recovering_ ? RetryAction::kWait : retry(retry_limit);
    }
    RetryAction on_timeout(u8 retry_limit) {
      has_timed_out_ = true;
      return retry(retry_limit);
    }
    /// An RNR NAK shows that the responder is reachable, so the retry count restarts.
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
    bool is_recovering_;  ///< True from a retry until the next `on_progress`.
    bool has_seen_gap_;   ///< A gap was seen since the last `on_progress`.
    bool has_timed_out_;  ///< A timeout occurred since the send queue was last empty.
  };

  class Responder {
   public:
    /// There is one NAK for each gap, since a further one would rewind the requester again.
    GapAction on_gap() {
      return std::exchange(awaits_resend_, true) ? GapAction::kDrop : GapAction::kSendNak;
    }
    /// An RNR NAK also rewinds the requester, so the packets that follow need no sequence NAK.
    void on_rnr_nak() { awaits_resend_ = true; }
    void on_progress() { awaits_resend_ = false; }

   private:
    bool awaits_resend_;
  };
};

}  // namespace qedsim::transport
