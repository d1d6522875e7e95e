// The functions that build a fabric's layout. They add switches and links to a layout that starts
// with only its hosts, and throw an InputError for a fabric that cannot be built.
#pragma once

#include "sim/fabric/layout.h"
#include "sim/fabric/params.h"

namespace qedsim::sim {

inline constexpr u64 kMaxLinks = 1U << 18;

/// Builds any topology but `custom`, and fills in the defaults of the keys that set its shape.
void lay_out_regular(FabricParams& params, FabricLayout& layout);

/// A link that has the rate and delay of `fabric.link`, or between switches of `fabric.uplink`.
FabricLayout::Link usual_link(const FabricParams& params, const FabricLayout& layout, u32 one,
                              u32 other);

/// Validates and adds a link that a user has specified. Errors are reported at `origin`.
void add_checked_link(FabricLayout& layout, const FabricLayout::Link& link,
                      const std::string& origin);

/// Throws unless every NIC has a link, and every nic0 can reach every other. Further NICs may be
/// on planes of their own.
void require_connected(const FabricLayout& layout, const std::string& origin);

/// Tells the user which NIC takes a link that is too fast for a qed.
std::string nic_for(BitRate rate);

}  // namespace qedsim::sim
