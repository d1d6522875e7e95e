// How long a TCP sender waits, and how much it dares to send.
#pragma once

#include <optional>

#include "model/transport/tcp_settings.h"

namespace qedsim::transport {

/// The retransmission timeout (RFC 6298).
class RtoEstimator {
 public:
  explicit RtoEstimator(const TcpSettings& settings)
      : least_(settings.min_rto),
        most_(std::max(settings.min_rto, settings.max_rto)),
        estimate_(settings.initial_rto) {}

  [[nodiscard]] Time rto() const { return backed_off_.value_or(estimate_); }

  void sample(Time round_trip) {
    if (smoothed_) {
      variation_ += (std::chrono::abs(*smoothed_ - round_trip) - variation_) / 4;
      *smoothed_ += (round_trip - *smoothed_) / 8;
    } else {
      smoothed_ = round_trip;
      variation_ = round_trip / 2;
    }
    estimate_ = std::clamp(*smoothed_ + 4 * variation_, least_, most_);
    backed_off_.reset();
  }
  void back_off() { backed_off_ = std::min(2 * rto(), most_); }
  /// Until the first sample, the timeout is at least three initial ones (RFC 6298, rule 5.7).
  void on_syn_timed_out() { backed_off_ = std::max(rto(), std::min(3 * estimate_, most_)); }
  void end_back_off() { backed_off_.reset(); }

 private:
  Time least_;
  Time most_;
  Time estimate_;
  std::optional<Time> backed_off_;
  std::optional<Time> smoothed_;
  Time variation_{};
};

/// Congestion control (RFC 5681) with NewReno's recovery (RFC 6582), limited transmit (RFC 3042)
/// and byte counting (RFC 3465).
class NewReno {
 public:
  /// The positions that are outstanding: SND.UNA, and the one after the highest that was sent.
  struct Flight {
    u64 first;
    u64 end;
    [[nodiscard]] u64 size() const { return end - first; }
  };

  NewReno() = default;
  NewReno(u32 mss, u32 initial_segments) : mss_(mss), window_(u64{mss} * initial_segments) {}

  /// The bytes that may be outstanding.
  [[nodiscard]] u64 allowance() const { return window_ + inflation_; }

  // These two return whether the first outstanding segment is to be sent again at once.
  bool on_new_ack(Flight before, u64 acknowledged);
  bool on_duplicate_ack(Flight flight);
  void on_timeout(Flight flight);
  /// Goes on from a window of at most so many segments.
  void restart(u32 segments);

 private:
  static constexpr u32 kDuplicateThreshold = 3;

  void halve_threshold(Flight flight);

  u64 mss_ = 0;
  u64 window_ = 0;
  /// One segment for each that a duplicate ACK has shown to have left the network.
  u64 inflation_ = 0;
  u64 threshold_ = ~u64{0};
  u64 acknowledged_in_window_ = 0;
  u32 duplicates_ = 0;
  bool is_recovering_ = false;
  bool has_timed_out_ = false;
  /// A recovery ends when all before this is acknowledged, and no other begins until then.
  u64 recover_ = 0;
};

}  // namespace qedsim::transport
