// What selective repeat adds to RoCE. None of it is IBTA's; docs/recovery.md describes it.
#pragma once

#include <vector>

#include "hal/base/layout.h"

namespace qedsim::wire {

/// A requester sends no request whose PSN is this far past its oldest unacknowledged one.
inline constexpr u32 kSelectiveWindow = 2048;

/// An ACK's payload has a bit for each PSN after the ACK's own, from the lowest bit of the first
/// byte on. It is set if that request packet has arrived.
inline constexpr u32 kMaxSackBytes = kSelectiveWindow / 8;

/// PSNs that an ACK reports, by their distance from its own.
struct SackRun {
  u32 first;
  u32 last;

  bool operator==(const SackRun&) const = default;
};

std::vector<SackRun> runs_in_sack(ByteView sack);

/// The BTH's `round` counts modulo this.
inline constexpr u8 kRounds = 8;

/// Placement Extended Transport Header. It tells where the payload of a SEND or WRITE packet
/// belongs, even if the packets before it are missing.
struct Peth {
  u32 index;    ///< The packet's number within its message.
  u16 receive;  ///< How many earlier messages of the connection have needed a receive WQE.
  /// The payload may be placed if the responder's expected PSN is at most this far behind.
  u16 reach;

  static constexpr auto kLayout =
      wire_layout(reserved<8>(), field<24>("index", &Peth::index),
                  field<16>("receive", &Peth::receive), field<16>("reach", &Peth::reach));
};

}  // namespace qedsim::wire
