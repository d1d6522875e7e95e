#pragma once

#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// Gives congestion controllers the defaults that depend on the fabric, tells each driver what the
/// other NICs add to RoCE, and makes room for that in the plan's Ethernet MTU. `params` are those
/// of all hosts.
void fit_extensions(Scenario& scenario, std::span<const std::shared_ptr<HostParams>> params,
                    Plan& plan);

}  // namespace qedsim::sim
