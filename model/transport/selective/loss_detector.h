#pragma once

#include <optional>
#include <utility>

#include "model/transport/selective/psn_bitmap.h"
#include "model/transport/selective/round_trip.h"

namespace qedsim::transport {

/// Decides which of the missing packets of one direction are lost, and hands each out once for
/// resending. As in TCP's RACK (RFC 8985), a packet is lost when one that was sent after it has
/// arrived, and the reorder window has passed since.
///
/// It keeps no time for each packet. First transmissions leave in PSN order, so any later PSN
/// overtakes them. Resends are overtaken by the packets of the next round.
///
/// Every position is an offset into the requester's `PsnBitmap`, where a missing packet is a clear
/// bit. It starts as zeros.
class LossDetector {
 public:
  /// Lost packets, from `start` up to but not including `end`.
  struct Run {
    u32 start;
    u32 end;
  };

  /// The lowest lost packets that have yet to be sent again.
  [[nodiscard]] std::optional<Run> next_run(const PsnBitmap& settled) const;
  /// Whether resends are being waited for or sent once more, so that no new round may begin.
  [[nodiscard]] bool is_repeating(const PsnBitmap& settled) const;
  /// When `judge` must next be called, or `kForever`.
  [[nodiscard]] Time due(Time reorder_window) const;

  /// What was sent before `end` has been overtaken.
  void on_overtaken(u32 end) { raise(overtaken_, end); }
  /// A round begins, and the packets before `sent` have had their first transmission.
  void begin_round(u32 sent);
  /// A packet of this round has arrived. That tells only of the packets before `end`.
  void on_echo(u32 end, Time now);
  /// Ends the waits that are over, and tells `path` how they have ended. Returns whether there is a
  /// new loss. Unless `may_repeat`, a lost resend is left to the timeout.
  bool judge(const PsnBitmap& settled, Time now, RoundTrip& path, bool& may_repeat);
  /// The lowest lost packets, up to `end`, have been sent again.
  void on_resent(u32 start, u32 end);
  /// The packets before `offset` are no longer this detector's concern.
  void ignore_before(u32 offset);
  void slide(u32 count);

 private:
  static void raise(u16& position, u32 offset) {
    position = static_cast<u16>(std::clamp<u32>(offset, position, PsnBitmap::kBits));
  }

  u16 floor_;
  u16 overtaken_;
  u16 lost_;    ///< The first transmissions before this are lost, if they are missing.
  u16 resent_;  ///< Those before this have been sent again.
  u16 sent_before_round_;
  u16 resent_before_round_;
  u16 lost_again_;  ///< Like `lost_` and `resent_`, for the resends before this round.
  u16 resent_again_;
  u16 late_;  ///< The first transmissions before this are being waited for.
  u16 late_again_;
  Time late_since_;  ///< 0 if nothing is being waited for.
  Time late_again_since_;
};

}  // namespace qedsim::transport
