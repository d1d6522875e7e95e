#pragma once

#include "sim/fabric/layout.h"

namespace qedsim::sim {

class Host;

/// The bytes that a WRITE of `length` bytes from `host` puts on the cable, with each packet's
/// headers and framing. `path_mtu` is for RoCE. On iWARP, TCP's MSS decides the size of a packet.
FabricLayout::Packets wire_bytes_for(const Host& host, u32 path_mtu, u64 length);

}  // namespace qedsim::sim
