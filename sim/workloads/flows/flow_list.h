// The flow lists of the ns-3 RDMA models: a count, and then a row for each flow.
#pragma once

#include "sim/scenario/tables/file_format.h"
#include "sim/workloads/flows/arrivals.h"

namespace qedsim::sim {

/// Tells the formats of `flows` apart by their first rows, and rewinds the file. SimAI's is HPCC's.
FileFormat guess_flow_format(LineReader& file);

/// A row is `FROM TO PRIORITY PORT BYTES SECONDS`, or in ConWeave's format the same without `PORT`.
/// If the format `is_guessed`, rows that look like those of yet another format are refused.
std::vector<Arrival> read_flow_list(LineReader& file, FileFormat format, bool is_guessed,
                                    Plan& plan);

}  // namespace qedsim::sim
