// The readers of other simulators' topology files. They throw an InputError.
#pragma once

#include "sim/fabric/wiring.h"
#include "sim/scenario/tables/file_format.h"
#include "sim/scenario/tables/line_reader.h"

namespace qedsim::sim {

/// Tells the format by the first row of the file, which it takes from `file`. ConWeave's is HPCC's.
FileFormat topology_format_of(LineReader& file);

/// Stops after the links that a file announces.
Wiring read_topology_file(LineReader& file, FileFormat format);

Wiring read_htsim_topology(LineReader& file);

}  // namespace qedsim::sim
