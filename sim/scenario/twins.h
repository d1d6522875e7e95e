// Which blocks are replaced by RTL: the scenario's key `rtl`, and the option `--rtl`.
#pragma once

#include "rtl/seat/choice.h"
#include "sim/scenario/node.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

struct Scenario;

using TwinChoices = std::vector<rtl::TwinChoice>;

/// `section` may be null. Its paths are relative to `folder`.
TwinChoices read_twins(const Node* section, const std::filesystem::path& folder,
                       std::span<const HostSpec> hosts);

/// Completes the scenario's twins, and refuses what could have no effect. Each option is `all` or
/// `BLOCK[=FILE],...`, where a file takes the place of those that the scenario names. Lockstep with
/// no twin to compare asks for all.
void choose_twins(Scenario& scenario, std::span<const std::string> options);

/// The blocks of `all` or `BLOCK,...`. Errors point at `origin`.
std::vector<std::string> parse_blocks(const std::string& list, const std::string& origin);
/// The same, but `all` stands for those that a NIC of these hosts has, and any other is refused.
std::vector<std::string> parse_blocks(const std::string& list, const std::string& origin,
                                      std::span<const HostSpec> hosts);

/// Whether the choice names that host, and its NIC has the block.
[[nodiscard]] bool is_for(const rtl::TwinChoice& choice, const HostSpec& host);

/// As the key `rtl`, with absolute paths.
Node resolved_twins(const TwinChoices& choices);

}  // namespace qedsim::sim
