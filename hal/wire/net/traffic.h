// What switches and MACs read of a frame in order to queue and route it.
#pragma once

#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

/// A priority is the top three bits of the traffic class: DSCP 24 to 31 is priority 3.
constexpr u8 priority_of(u8 traffic_class) { return traffic_class >> 5; }
constexpr u8 traffic_class_for(u32 priority) { return static_cast<u8>(priority << 5); }

/// From the IP header or the GRH, and for other frames from the VLAN tag, if there is one. Only IP
/// has ECN bits.
u8 traffic_class_of(ByteView frame);

/// Of the addresses, ports and flow label, and so the same for all frames of a connection.
u64 flow_hash(ByteView frame, u64 salt);

}  // namespace qedsim::wire
