// What the receive path finds out about a frame, and whether the vport wants it.
#pragma once

#include "hal/platform/frame_queues.h"
#include "hal/wire/net/ethernet.h"

namespace qedsim::nic {

/// Whether the vport's mode and filters accept the frame's destination and VLAN.
bool accepts(const platform::frames::Vport& vport, const wire::LinkLayer& link);

/// Whether the frame is an IP packet whose time to live, or hop limit, is 0.
bool has_expired(const wire::LinkLayer& link);

/// Names the frame's protocols, and checks its checksums.
hsi::ParseFlags parse_flags_of(const wire::LinkLayer& link);

/// Returns what a GSI queue's buffer gets of a sound UD packet: 40 bytes that end with its IP
/// header or GRH, and its payload. Returns null if it is for QP1 and has the wrong Q_Key.
Buffer grh_and_payload_of(const wire::LinkLayer& link);

}  // namespace qedsim::nic
