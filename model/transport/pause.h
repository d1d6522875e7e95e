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
  /// Says for which priorities the local buffer is too full for the peer to go on sending.
  void set_congested(Priorities congested) {
    if (congested == congested_) return;
    congested_ = congested;
    frame_due_ = Time{};
  }
  [[nodiscard]] Priorities congested() const { return congested_; }

  /// When the next PFC frame must be sent; `kForever` if none must.
  [[nodiscard]] Time frame_due() const { return frame_due_; }

  wire::Frame take_frame(const wire::MacAddress& source, Time now, BitRate rate) {
    // A pause runs out by itself, so it is renewed half-way through.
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
    settle(now);
    for (unsigned priority = 0; priority < wire::kPriorities; ++priority) {
      if (!times[priority]) continue;
      paused_until_[priority] = now + wire::pause_duration(*times[priority], rate);
    }
    last_pause_ends_ = std::ranges::max(paused_until_);
  }

  /// The carrier has come or gone, so each end forgets the other's pauses, and one that is still
  /// congested says so again. The ends notice at different times, so the peer may obey a frame that
  /// left just before. What that paused must therefore still be resumed.
  void restart(Time now) {
    settle(now);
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

  /// When the next pause runs out; `kForever` if there is none.
  [[nodiscard]] Time next_expiry(Time now) const {
    Time next = kForever;
    if (now >= last_pause_ends_) return next;
    for (const Time until : paused_until_) {
      if (until > now) next = std::min(next, until);
    }
    return next;
  }

  /// For how long in all some priority has been paused.
  [[nodiscard]] Time time_paused(Time now) const {
    return time_paused_ + std::max(Time{}, std::min(now, last_pause_ends_) - settled_);
  }

 private:
  void settle(Time now) {
    time_paused_ = time_paused(now);
    settled_ = now;
  }

  Priorities congested_ = 0;
  Priorities announced_ = 0;  ///< What the last frame paused.
  Time frame_due_ = kForever;
  std::array<Time, wire::kPriorities> paused_until_{};
  Time last_pause_ends_{};
  Time time_paused_{};  ///< Until `settled_`.
  Time settled_{};
};

/// Priorities 7 and 6, which are for control traffic, go first. The others take turns by frame.
class PriorityArbiter {
 public:
  /// `ready` is not empty.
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
