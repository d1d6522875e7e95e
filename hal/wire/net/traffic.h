// What switches and MACs read of a frame in order to queue and route it.
#pragma once

#include "hal/wire/net/ethernet.h"

namespace qedsim::wire {

/// A priority is the top three bits of the traffic class: DSCP 24 to 31 is priority 3.
constexpr u8 priority_of(u8 traffic_class) { return traffic_class >> 5; }
constexpr u8 traffic_class_for(u32 priority) { return static_cast<u8>(priority << 5); }

/// Reads the traffic class from the IP header or the GRH. For other frames it comes from the VLAN
/// priority, if there is a tag. Only IP packets have ECN bits.
u8 traffic_class_of(ByteView frame);

/// Hashes the addresses, ports and flow label, so all frames of a flow have the same hash.
u64 flow_hash(ByteView frame, u64 salt);

}  // namespace qedsim::wire
