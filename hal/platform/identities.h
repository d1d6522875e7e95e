// Numbers that the firmware and the data path use to name things. Each is a type of its own, so
// that one cannot be taken for another. None is ever 0, which stands for "no such thing".
#pragma once

#include "hal/base/types.h"

namespace qedsim::platform {

/// Tells one ring or registration from every other, also from a later one with the same number.
/// On-chip caches are tagged with it, so they need no flushing when the object is destroyed.
enum class Generation : u32 { kNone };

/// Tells one QP from every other, also from a later one with the same number. Its send queue and
/// its receive queue share it.
enum class QpInstance : u32 { kNone };

/// An iWARP connection: one TCP stream, and MPA on top of it. ecore chooses the number.
enum class StreamId : u32 { kNone };

}  // namespace qedsim::platform
