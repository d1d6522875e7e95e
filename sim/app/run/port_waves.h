#pragma once

#include "sim/output/recorders/wave_selection.h"

namespace qedsim::sim {

/// Makes the selected signals of the ports and blocks of every NIC below `roots`.
std::vector<std::unique_ptr<Probes>> probe_ports(Component& root, const WaveOptions& options);

}  // namespace qedsim::sim
