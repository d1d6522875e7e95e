#pragma once

#include "sim/app/cli/run_command.h"
#include "sim/app/run/run.h"

namespace qedsim::cli {

/// Applies `--rtl`.
void choose_twins(const RunArguments& arguments, sim::Scenario& scenario);

rtl::CosimulationOptions cosimulation_options(const RunArguments& arguments,
                                              const sim::Scenario& scenario);

ExitStatus export_command(const std::string& blocks, const std::string& folder);

}  // namespace qedsim::cli
