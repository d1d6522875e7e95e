#pragma once

#include "hal/base/units.h"
#include "model/transport/rc_responder.h"
#include "model/transport/selective/psn_bitmap.h"

namespace qedsim::transport {

/// What selective repeat adds to `RcResponder`: which packets have arrived early, how much of each
/// may be placed at once, and when to send an ACK. It has no timer, and never sends a sequence NAK.
class SelectiveResponder {
 public:
  /// The last bytes of a message are written only in their turn. A program that polls them, or a
  /// flag that is written after the data, thus finds all earlier data in place.
  static constexpr u32 kOrderedTailBytes = 64;
  /// Changes that nobody has asked about are reported at most this often.
  static constexpr Time kAckSpacing = 1us;

  enum class Timing : u8 {
    kInTurn,
    kEarly,
    kRepair,     ///< It has been executed, and asks for responses again.
    kDuplicate,  ///< It has arrived before, and only draws an ACK.
    kOutOfWindow,
  };

  static SelectiveResponder expecting(Psn first);

  /// The PSN whose turn it is. Unlike `RcResponder::expected`, it stays until that turn is over.
  [[nodiscard]] Psn in_turn() const { return expected_; }
  /// The packets that have arrived and are not yet executed, from the expected one on.
  [[nodiscard]] const PsnBitmap& arrived() const { return arrived_; }
  /// The round of the latest packet, which every answer echoes.
  [[nodiscard]] u8 round() const { return round_; }

  /// Call this once for each request packet.
  Timing on_arrival(const Request& request);
  /// How many of an early packet's first bytes may be placed now, if its buffer and key are right.
  [[nodiscard]] u32 placeable_bytes(const Request& request, u32 mtu) const;
  /// Whether anything is left to do in its turn for an early packet that has been placed.
  static bool needs_turn(const Request& request) {
    return request.traits().last || request.claims_receive();
  }
  /// An early packet has been placed or kept.
  void on_kept(const Request& request, u32 mtu);
  /// Call this after each packet that has had its turn. If it was refused, it counts as missing
  /// again.
  void on_turn(Psn expected);
  /// The responder has passed packets that needed no turn.
  void on_passed(Psn expected);

  void ask_for_ack() { is_asked_ = true; }
  [[nodiscard]] bool is_ack_due(Time now) const;
  /// An ACK has been sent or queued.
  void on_ack(Time now);
  /// Whether a repair has been needless since the last call.
  bool take_needless_repair() { return std::exchange(has_needless_repair_, false); }

 private:
  PsnBitmap arrived_;
  Time acknowledged_at_;
  Psn expected_;
  u8 round_;
  bool is_asked_;
  bool has_news_;  ///< A gap has opened or filled since the last ACK.
  bool has_reported_gap_;
  /// The highest PSN that has arrived ends a message, so no further packet may come.
  bool may_be_over_;
  bool has_needless_repair_;
};

}  // namespace qedsim::transport
