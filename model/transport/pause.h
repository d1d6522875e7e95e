// One port's side of priority flow control, and the order in which its priorities send.
#pragma once

#include <bit>

#include "hal/wire/net/pfc.h"

namespace qedsim::transport {

/// A bit for each priority.
using Priorities = u8;
constexpr Priorities bit_of(unsigned priority) { return static_cast<Priorities>(1U << priority); }

class PauseControl {
 public:
  /// Sets the priorities whose local buffer is so full that the peer must pause.
  void set_congested(Priorities congested) {
    if (congested == congested_) return;
    congested_ = congested;
    frame_due_ = Time{};
  }
  [[nodiscard]] Priorities congested() const { return congested_; }

  /// When the next PFC frame must be sent; `kForever` if none must.
  [[nodiscard]] Time frame_due() const { return frame_due_; }

  wire::Frame take_frame(const wire::MacAddress& source, Time now, BitRate rate) {
    // A pause expires by itself, so it is renewed half-way through.
    const Time renewal = now + wire::pause_duration(wire::kLongestPause / 2, rate);
    frame_due_ = congested_ != 0 ? renewal : kForever;
    wire::PauseTimes times;
    for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
      if ((announced_ & bit_of(priority)) != 0) times[priority] = 0;
      if ((congested_ & bit_of(priority)) != 0) times[priority] = wire::kLongestPause;
    }
    announced_ = congested_;
    return wire::build_pfc(source, times);
  }

  void on_peer_frame(const wire::PauseTimes& times, Time now, BitRate rate) {
    accumulate_time_paused(now);
    for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
      if (!times[priority]) continue;
      paused_until_[priority] = now + wire::pause_duration(*times[priority], rate);
    }
    last_pause_ends_ = std::ranges::max(paused_until_);
  }

  /// Called when the link goes up or down. Each end forgets the other's pauses, and an end that is
  /// still congested sends a new PFC frame. The two ends see the change at different times, so the
  /// peer may obey a frame that was sent just before it. The priorities that such a frame paused
  /// must therefore still be resumed.
  void restart(Time now) {
    accumulate_time_paused(now);
    paused_until_ = {};
    last_pause_ends_ = {};
    if ((congested_ | announced_) != 0) frame_due_ = Time{};
  }

  /// The priorities on which no frame may start.
  [[nodiscard]] Priorities paused(Time now) const {
    Priorities paused = 0;
    for (unsigned priority = 0; now < last_pause_ends_ && priority < wire::kPriorities;
         ++priority) {
      if (now < paused_until_[priority]) paused |= bit_of(priority);
    }
    return paused;
  }

  /// When the next pause expires; `kForever` if there is none.
  [[nodiscard]] Time next_expiry(Time now) const {
    Time next = kForever;
    if (now >= last_pause_ends_) return next;
    for (const Time until : paused_until_) {
      if (until > now) next = std::min(next, until);
    }
    return next;
  }

  /// The total time during which at least one priority has been paused.
  [[nodiscard]] Time time_paused(Time now) const {
    return time_paused_ + std::max(Time{}, std::min(now, last_pause_ends_) - accumulated_until_);
  }

 private:
  void accumulate_time_paused(Time now) {
    time_paused_ = time_paused(now);
    accumulated_until_ = now;
  }

  Priorities congested_ = 0;
  Priorities announced_ = 0;  ///< The priorities that the last PFC frame paused.
  Time frame_due_ = kForever;
  std::array<Time, wire::kPriorities> paused_until_{};
  Time last_pause_ends_{};
  Time time_paused_{};  ///< The total up to `accumulated_until_`.
  Time accumulated_until_{};
};

/// Priorities 7 and 6, which carry control traffic, have strict priority. The others are served
/// round-robin, one frame at a time.
class PriorityArbiter {
 public:
  /// Returns the priority that sends next. `ready` must not be empty.
  unsigned pick(Priorities ready) {
    constexpr unsigned kFirstStrict = 6;
    if (ready >= bit_of(kFirstStrict)) {
      return wire::kPriorities - 1 - static_cast<unsigned>(std::countl_zero(ready));
    }
    const auto later = static_cast<Priorities>(ready & ~low_bits(last_ + 1));
    return last_ = static_cast<unsigned>(std::countr_zero(later != 0 ? later : ready));
  }

 private:
  unsigned last_ = wire::kPriorities - 1;
};

}  // namespace qedsim::transport
