// The ways in which a fabric is laid out. Each adds to a layout that has only its hosts, and throws
// an InputError for what cannot be built.
#pragma once

#include "sim/fabric/layout.h"
#include "sim/fabric/params.h"
#include "sim/scenario/tables/line_reader.h"

namespace qedsim::sim {

/// Any topology but `custom`. Fills in the keys of its shape that were left out.
void lay_out_regular(FabricParams& params, FabricLayout& layout);

/// The HPCC ns-3 model's format. Its hosts become the scenario's, in order.
void read_topology_file(LineReader& file, FabricLayout& layout);

/// A link that has the rate and delay of `fabric.link`, or between switches of `fabric.uplink`.
FabricLayout::Link usual_link(const FabricParams& params, const FabricLayout& layout, u32 one,
                              u32 other);

/// Adds a link that a user wrote at `origin`.
void add_checked_link(FabricLayout& layout, const FabricLayout::Link& link,
                      const std::string& origin);

/// Throws unless every host can reach every other.
void require_connected(const FabricLayout& layout, const std::string& origin);

}  // namespace qedsim::sim
