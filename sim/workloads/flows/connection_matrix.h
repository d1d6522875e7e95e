// The connection matrices of htsim, as Broadcom's and the Ultra Ethernet Consortium's read them.
#pragma once

#include "sim/workloads/flows/arrivals.h"

namespace qedsim::sim {

struct MatrixOptions {
  /// What 1 stands for after `start`. If it is empty, the values decide.
  std::optional<Time> start_unit;
  u32 priority;
  /// A flow of size 0 never ends, which only a workload in the background can afford.
  bool allows_endless_flows;
};

/// Whether the file's current line is a connection, or one of the counts above them.
bool is_line_of_connection_matrix(const LineReader& file);

std::vector<Arrival> read_connection_matrix(LineReader& file, const MatrixOptions& options,
                                            Plan& plan);

}  // namespace qedsim::sim
