#pragma once

#include "rtl/pins/block_kind.h"

namespace qedsim::rtl {

/// Describes `icrc`, the only block whose tokens (frames) cross the pins in several beats.
BlockKind icrc_kind();

}  // namespace qedsim::rtl
