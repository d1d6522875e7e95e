#pragma once

#include "sim/app/batch/options.h"
#include "sim/app/cli/run_command.h"

namespace qedsim::cli {

struct DiffArguments {
  std::string one;
  std::string other;
  bool all = false;
};

ExitStatus regress_command(const batch::RegressOptions& options);
ExitStatus sweep_command(const batch::SweepOptions& options);
ExitStatus diff_command(const DiffArguments& arguments);

}  // namespace qedsim::cli
