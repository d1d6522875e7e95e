// The rules of selective repeat, which take the place of `RecoveryRules`.
#pragma once

#include "sim/checkers/wire/flow.h"

namespace qedsim::wire_rules {

/// Holds a requester to its window. Call it before the log has the request.
void check_window(const Flow& flow, const Packet& request, Violations& found);

/// Holds the bitmap in an ACK to the requests that can have arrived.
void check_sack(const Flow& flow, const Answer& answer, Violations& found);

}  // namespace qedsim::wire_rules
