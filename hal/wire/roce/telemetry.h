// How a switch writes telemetry into a packet, and how it is read.
#pragma once

#include "hal/base/units.h"
#include "hal/wire/roce/roce.h"

namespace qedsim::wire {

/// What a `HopRecord` says, in plain units.
class Hop {
 public:
  Hop() = default;
  explicit Hop(const HopRecord& record) : record_(record) {}
  Hop(Time time, u64 sent_bytes, u32 queue_bytes, BitRate rate);

  [[nodiscard]] const HopRecord& record() const { return record_; }
  [[nodiscard]] BitRate rate() const { return {u64{record_.rate_mbps} * 1'000'000}; }
  [[nodiscard]] u32 queue_bytes() const { return record_.queue * HopRecord::kQueueUnit; }

  // These compare two records of one port that are less than `kLongestInterval` apart.
  static constexpr Time kLongestInterval = 500us;
  /// Negative if `earlier` is in fact the later one.
  [[nodiscard]] Time time_since(const Hop& earlier) const;
  [[nodiscard]] u32 bytes_since(const Hop& earlier) const;

 private:
  HopRecord record_{};
};

/// Returns the hops in a packet's `slots`, from the sender on.
std::vector<Hop> hops_in(const Telemetry& telemetry, ByteView slots);

enum class Stamping { kNotWanted, kStamped, kNoSlot };

/// Replaces `frame` by a copy with `hop` in its next slot. `port_id` tells the port from others.
/// The ICRC is changed by just as much as the new bytes change it, so a packet that was corrupt
/// still fails its check.
Stamping stamp_telemetry(Frame& frame, const Hop& hop, u32 port_id);

}  // namespace qedsim::wire
