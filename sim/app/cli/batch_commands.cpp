#include "sim/app/cli/batch_commands.h"

#include <fmt/core.h>

#include "sim/app/batch/commands.h"
#include "sim/app/batch/processes.h"
#include "sim/app/cli/table.h"

namespace qedsim::cli {
namespace {

ExitStatus status_for(batch::Outcome outcome) {
  switch (outcome) {
    case batch::Outcome::kPassed: return kPassed;
    case batch::Outcome::kBadInput: return kBadInput;
    case batch::Outcome::kCrashed: return kInternalFault;
    case batch::Outcome::kInterrupted: return kInterrupted;
    default: return kFailed;
  }
}

}  // namespace

ExitStatus regress_command(const batch::RegressOptions& options) {
  batch::exit_on_interrupt(kInterrupted);
  return status_for(batch::regress(options));
}

ExitStatus sweep_command(const batch::SweepOptions& options) {
  constexpr std::size_t kMostRowsPrinted = 64;
  batch::exit_on_interrupt(kInterrupted);
  auto [outcome, table, last_line] = batch::sweep(options);
  if (options.quiet) return status_for(outcome);
  for (std::string& heading : table.front()) {
    for (const std::string_view section : {"workloads.", "totals."}) {
      if (heading.starts_with(section)) heading.erase(0, section.size());
    }
  }
  fmt::print("\n{}{}\n", table.size() <= kMostRowsPrinted + 1 ? as_text(table, 0) + "\n" : "",
             last_line);
  return status_for(outcome);
}

ExitStatus diff_command(const DiffArguments& arguments) {
  batch::exit_on_interrupt(kInterrupted);
  return batch::diff(arguments.one, arguments.other, arguments.all) ? kPassed : kFailed;
}

}  // namespace qedsim::cli
