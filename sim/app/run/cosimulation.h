// Between a simulation and its twins.
#pragma once

#include "rtl/seat/cosimulation.h"
#include "sim/app/run/results.h"
#include "sim/output/recorders/vcd_writer.h"

namespace qedsim::sim {

/// With no twin seated yet.
rtl::Cosimulation cosimulation_of(const Scenario& scenario, rtl::CosimulationOptions options = {});

/// Seats the twins that the scenario asks for, on the hosts that it names.
void seat_twins(rtl::Cosimulation& twins, const Simulation& simulation);

VcdSelection::Guests signals_of(const rtl::Cosimulation& twins);

/// Closes the twins' files and runs their `final` blocks. If a twin has failed, that is the first
/// of the run's failures.
void finish_twins(rtl::Cosimulation& twins, const Simulation& simulation, Json& results);

/// The key `rtl` of `run.json`.
Json activity_json(const rtl::Cosimulation& twins);

/// Changes with any edit that changes a user's block, also in a file that the scenario does not
/// name.
std::string digest_of_users_rtl(const Scenario& scenario);

}  // namespace qedsim::sim
