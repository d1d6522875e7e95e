// Protocol checks on what the rest of the NIC assumes about a block. If a user's block breaks one
// of these rules, the run ends with a message before the transfer can corrupt the model.
#pragma once

#include "rtl/pins/block_kind.h"

namespace qedsim::rtl {

/// Called in each cycle, before its transfers take effect. May throw a BlockFailure.
using Rules = std::function<void(const Levels&)>;

/// Returns an empty function for a block whose port adapters already make all the checks needed.
Rules rules_for(const BlockKind& kind, const nic::NicParams& params);

}  // namespace qedsim::rtl
