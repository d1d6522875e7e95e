// What qedsim adds to RoCE. None of it is IBTA's or a qed's, so a QP uses it only if both ends have
// agreed. docs/wire-extensions.md describes the bytes.
#pragma once

#include "hal/base/layout.h"

namespace qedsim::wire {

struct Extensions {
  bool selective_repeat = false;
  /// Each packet but an ACK carries a `Probe`, which the peer returns in a feedback packet.
  bool feedback = false;

  [[nodiscard]] constexpr bool any() const { return selective_repeat || feedback; }
  constexpr Extensions operator&(Extensions other) const {
    return {selective_repeat && other.selective_repeat, feedback && other.feedback};
  }
  constexpr Extensions operator|(Extensions other) const {
    return {selective_repeat || other.selective_repeat, feedback || other.feedback};
  }
  [[nodiscard]] constexpr Extensions without(Extensions other) const {
    return *this & Extensions{!other.selective_repeat, !other.feedback};
  }
  bool operator==(const Extensions&) const = default;
};

/// The bits of `Bth::own_headers`. The headers that they announce follow IBTA's extension headers.
namespace own_header {
inline constexpr u8 kProbe = 1 << 0;
inline constexpr u8 kTelemetry = 1 << 1;
/// Set on every packet of selective repeat. Only a SEND or a WRITE has a header for it.
inline constexpr u8 kSelective = 1 << 2;
}  // namespace own_header

/// Tells a sender, when it comes back, how long the round trip took and what has left the network.
struct Probe {
  static constexpr u32 kSequenceMask = (1U << 31) - 1;

  u32 time_ns;  ///< By the sender's clock.
  bool from_responder;
  /// The bytes on the wire of all probed packets of that half of the QP, this one included.
  u32 sequence;

  static constexpr auto kLayout =
      wire_layout(field<32>("probe_ns", &Probe::time_ns),
                  field<1>("probe_from_responder", &Probe::from_responder),
                  field<31>("probe_bytes", &Probe::sequence));
};

/// The last header of a packet. Room for `slots` of `HopRecord` follows it.
struct Telemetry {
  static constexpr u32 kMaxSlots = 15;

  u8 slots;
  u8 hops;   ///< How many of the slots have been filled.
  u32 path;  ///< A hash of the ports that have filled them.

  static constexpr auto kLayout =
      wire_layout(field<4>("slots", &Telemetry::slots), field<4>("hops", &Telemetry::hops),
                  field<24>("path", &Telemetry::path));
};

/// The state of a switch's port when the packet began to leave it. The first two fields wrap.
struct HopRecord {
  static constexpr unsigned kTimeBits = 24;
  static constexpr unsigned kSentBits = 28;
  static constexpr unsigned kQueueBits = 20;
  static constexpr u32 kQueueUnit = 64;

  u32 time_ns;
  u32 sent_bytes;  ///< On the wire, before this packet.
  u32 queue;       ///< What waits behind the packet, in `kQueueUnit` bytes. It saturates.
  u32 rate_mbps;

  using H = HopRecord;
  static constexpr auto kLayout = wire_layout(
      field<kTimeBits>("time_ns", &H::time_ns), field<kSentBits>("sent_bytes", &H::sent_bytes),
      field<kQueueBits>("queue", &H::queue), field<24>("rate_mbps", &H::rate_mbps));
};

}  // namespace qedsim::wire
