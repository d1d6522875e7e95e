// Identifiers that the firmware and the data path share. Each has its own type, so they cannot be
// confused. The value 0 means "none", and never identifies an object.
#pragma once

#include "hal/base/types.h"

namespace qedsim::platform {

/// Identifies a ring or a registration uniquely, even after its number is reused. On-chip cache
/// entries are tagged with it, so they need no flushing when the object is destroyed.
enum class Generation : u32 { kNone };

/// Identifies a QP uniquely, even after its number is reused. The QP's send queue and receive queue
/// have the same value.
enum class QpInstance : u32 { kNone };

/// An iWARP connection: one TCP stream, and MPA on top of it. The firmware numbers them.
enum class StreamId : u32 { kNone };

}  // namespace qedsim::platform
