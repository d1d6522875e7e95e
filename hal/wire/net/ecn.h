// Explicit congestion notification (RFC 3168), in the low bits of IP's traffic class.
#pragma once

#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

inline constexpr u8 kEcnMask = 3;
inline constexpr u8 kEcnCapable = 2;  ///< ECT(0).
inline constexpr u8 kCongestionExperienced = 3;

constexpr bool is_ecn_capable(u8 traffic_class) { return (traffic_class & kEcnMask) != 0; }
constexpr bool is_marked(u8 traffic_class) {
  return (traffic_class & kEcnMask) == kCongestionExperienced;
}

/// Returns a copy that is marked Congestion Experienced. A frame that is not valid IP is returned
/// unchanged.
Frame marked_congested(const Frame& frame);

}  // namespace qedsim::wire
