#include "sim/app/batch/sweep_slowdown.h"

#include <fstream>

#include "hal/base/fraction.h"
#include "hal/base/text.h"
#include "sim/app/run/results.h"

namespace qedsim::batch {
namespace {

using Samples = std::vector<sim::SlowdownBySize::Sample>;

/// A table that the user has deleted adds nothing, and neither does a flow that has failed.
void add_flow_table(const std::filesystem::path& path, Samples& flows) {
  constexpr std::size_t kBytes = 3;
  constexpr std::size_t kColumns = 8;
  std::ifstream table(path);
  for (std::string line; std::getline(table, line);) {
    const std::vector<std::string> cells = split(line, ',');
    if (cells.size() != kColumns || cells.back() != "ok" || cells[kColumns - 2].empty()) continue;
    flows.push_back({parse_count(cells[kBytes]), Fraction::parse(cells[kColumns - 2])});
  }
}

}  // namespace

std::vector<SweepTable::Slowdown> gather_slowdowns(const SweepTable& table) {
  std::vector<SweepTable::Slowdown> slowdowns;
  for (auto row = table.rows.begin(); row != table.rows.end();) {
    const std::size_t point = row->point;
    std::map<std::string, Samples> by_workload;
    bool has_passed = true;
    for (; row != table.rows.end() && row->point == point; ++row) {
      const Run& run = row->trial->run;
      if (!run.has_verdict()) continue;
      has_passed &= run.outcome == Outcome::kPassed;
      for (const std::string& workload : row->trial->flow_workloads) {
        add_flow_table(run.folder / sim::flows_file_name(workload), by_workload[workload]);
      }
    }
    for (auto& [workload, flows] : by_workload) {
      slowdowns.push_back({point, workload, has_passed, sim::SlowdownBySize(std::move(flows))});
    }
  }
  return slowdowns;
}

}  // namespace qedsim::batch
