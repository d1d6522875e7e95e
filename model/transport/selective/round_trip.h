#pragma once

#include <algorithm>

#include "hal/base/units.h"

namespace qedsim::transport {

/// What a requester has measured of its path: the round trip, smoothed as in RFC 6298, and how far
/// packets overtake each other. It starts as zeros.
class RoundTrip {
 public:
  /// Stands in for the round trip until one has been measured.
  static constexpr Time kFirstGuess = 16us;

  /// How long a packet that has been overtaken may take to arrive, before it counts as lost.
  [[nodiscard]] Time reorder_window() const {
    if (!has_sample()) return kFirstGuess / 2;
    return std::clamp<Time>(skew_, least_ / 4, kMostSkew * Time{smoothed_});
  }
  /// How long to wait for an answer, before any backoff.
  [[nodiscard]] Time timeout() const {
    if (!has_sample()) return 2 * kFirstGuess + reorder_window();
    return smoothed_ + std::max<Time>(smoothed_, 4 * Time{variation_}) + reorder_window();
  }

  void on_sample(Time time) {
    const Stored sample = stored(time);
    if (!has_sample()) {
      least_ = smoothed_ = sample;
      variation_ = sample / 2;
      return;
    }
    least_ = std::min(least_, sample);
    variation_ += (std::chrono::abs(sample - smoothed_) - variation_) / 4;
    smoothed_ += (sample - smoothed_) / 8;
  }
  /// A packet has arrived so long after it was missed. A path that reorders at all may do worse, as
  /// its queues drift apart.
  void on_reordering(Time lateness) { skew_ = std::max({skew_, stored(2 * lateness), smoothed_}); }
  /// A packet was sent again although it was only late.
  void on_needless_resend() { on_reordering(reorder_window()); }
  /// Each loss that is waited for narrows the window a little, in case the reordering has ended.
  void on_loss() { skew_ -= skew_ / 32; }

 private:
  using Stored = std::chrono::duration<i32, std::nano>;

  static constexpr i64 kMostSkew = 8;  ///< In round trips.

  static Stored stored(Time time) {
    return std::chrono::duration_cast<Stored>(std::clamp<Time>(time, 1ns, 1s));
  }
  [[nodiscard]] bool has_sample() const { return least_ != Stored::zero(); }

  Stored least_;
  Stored smoothed_;
  Stored variation_;
  Stored skew_;
};

}  // namespace qedsim::transport
