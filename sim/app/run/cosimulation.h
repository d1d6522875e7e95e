// Attaches RTL twins to a simulation, and collects their results.
#pragma once

#include "rtl/seat/cosimulation.h"
#include "sim/app/run/output_folder.h"

namespace qedsim::sim {

/// Returns a co-simulation that has no twins yet.
rtl::Cosimulation cosimulation_of(const Scenario& scenario, rtl::CosimulationOptions options = {});

/// Puts each twin that the scenario asks for in its block's place, on the hosts that the scenario
/// names, and each design behind its port.
void seat_twins(rtl::Cosimulation& twins, const Simulation& simulation);

/// Collective. The names of the files that the twins of any rank may write.
std::set<std::string> files_of_twins(const rtl::Cosimulation& twins, Ranks& ranks);

/// Collective. Opens the twins' own files, and writes their views.
void start_twins(rtl::Cosimulation& twins, Ranks& ranks, const std::filesystem::path& folder);

/// Collective. Closes the twins' files, runs their `final` blocks and writes their coverage. If a
/// twin has failed, its failure is listed first among the run's failures. Returns the value of the
/// key `rtl` in `run.json`.
Json finish_twins(rtl::Cosimulation& twins, const Simulation& simulation,
                  const OutputFolder& output, Json& results);

/// Returns a digest of the user's RTL blocks. Any edit that changes a block changes the digest,
/// even an edit in a file that the scenario does not name.
std::string digest_of_users_rtl(const Scenario& scenario);

}  // namespace qedsim::sim
