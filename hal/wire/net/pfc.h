// Priority flow control frames (IEEE 802.1Qbb; 802.3 annex 31D).
#pragma once

#include "hal/base/units.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

inline constexpr unsigned kPriorities = 8;
inline constexpr u16 kLongestPause = 0xffff;

/// For each priority that the frame names, how long to pause it, in quanta. 0 resumes it.
using PauseTimes = std::array<std::optional<u16>, kPriorities>;

/// A quantum is the time of 512 bits.
constexpr Time pause_duration(u16 quanta, BitRate rate) { return rate.time_for(u64{quanta} * 64); }

/// Returns the bytes that may still arrive after a buffer crosses its pause threshold. They are the
/// frame that crossed it, a frame that delays the PFC frame, a frame that the peer has started, and
/// the traffic of a round trip and of both ends' reaction time.
constexpr u64 pause_headroom(BitRate rate, Time one_way_delay, u32 ethernet_mtu) {
  constexpr Time kReaction = 400ns;
  const u32 frame = bytes_on_wire(ethernet_mtu + kSizeOf<EthernetHeader> + kSizeOf<VlanTag>);
  return 3 * frame + bytes_on_wire(kMinFrameBytes) + rate.bytes_in(2 * one_way_delay + kReaction);
}

Frame build_pfc(const MacAddress& source, const PauseTimes& times);

/// Returns nothing unless `frame` is a whole PFC frame.
std::optional<PauseTimes> parse_pfc(ByteView frame);

}  // namespace qedsim::wire
