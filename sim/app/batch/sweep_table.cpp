#include "sim/app/batch/sweep_table.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "hal/base/file.h"
#include "sim/app/batch/console.h"
#include "sim/output/plain_text.h"
#include "sim/output/report/page.h"

namespace qedsim::batch {

std::vector<std::vector<std::string>> SweepTable::cells() const {
  const bool has_own_seed_column = std::ranges::count(grid.keys(), "seed") == 0;
  std::vector<std::vector<std::string>> table;
  const auto add = [&](std::vector<std::string> line, const std::string& seed,
                       std::string_view status, const std::vector<std::string>& values) {
    if (has_own_seed_column) line.push_back(seed);
    line.emplace_back(status);
    for (std::size_t i = 0; i < metrics.size(); ++i)
      line.push_back(i < values.size() ? values[i] : "");
    table.push_back(std::move(line));
  };
  add(grid.keys(), "seed", "status", metrics);
  for (const auto& [point, trial] : rows) {
    const Run& run = trial->run;
    add(grid.values_at(point), run.folder.empty() ? "" : std::to_string(run.seed),
        name_of(run.outcome), trial->values);
  }
  return table;
}

std::vector<Outcome> SweepTable::outcomes() const {
  std::vector<Outcome> outcomes;
  outcomes.reserve(rows.size());
  for (const Row& row : rows) outcomes.push_back(row.trial->run.outcome);
  return outcomes;
}

void SweepTable::write_csv() const {
  const auto table = cells();
  std::string csv;
  for (std::size_t line = 0; line < table.size(); ++line) {
    for (const std::string& cell : table[line]) csv += sim::csv_cell(cell) + ",";
    csv +=
        line == 0 ? "folder" : rows[line - 1].trial->run.folder.lexically_relative(folder).string();
    csv += '\n';
  }
  replace_file(folder / kTableFileName, csv);
}

void SweepTable::write_slowdowns() const {
  if (slowdowns.empty()) return;
  const auto leading = [](const std::vector<std::string>& cells, std::string_view last) {
    std::string text;
    for (const std::string& cell : cells) text += sim::csv_cell(cell) + ",";
    return fmt::format("{}{},", text, last);
  };
  std::string csv =
      fmt::format("{}{}\n", leading(grid.keys(), "workload"), sim::SlowdownBySize::kColumns);
  for (const Slowdown& one : slowdowns) {
    csv += one.by_size.csv_rows(leading(grid.values_at(one.point), one.workload));
  }
  replace_file(folder / kSlowdownFileName, csv);
}

void SweepTable::write_plots() const {
  sim::Json data;
  data["axes"] = sim::Json::array();
  for (const Axis& axis : grid.axes()) {
    sim::Json& entry = data["axes"].emplace_back();
    entry["name"] = fmt::format("{}", fmt::join(axis.keys, " : "));
    for (const auto& step : axis.steps)
      entry["steps"].push_back(fmt::format("{}", fmt::join(step, " : ")));
  }
  data["metrics"] = metrics;
  for (const auto& [point, trial] : rows) {
    sim::Json& row = data["rows"].emplace_back();
    row["steps"] = grid.steps_at(point);
    row["seed"] = trial->run.folder.empty() ? "" : std::to_string(trial->run.seed);
    row["status"] = name_of(trial->run.outcome);
    row["reason"] = trial->run.reason.substr(0, trial->run.reason.find('\n'));
    row["values"] = trial->values;
  }
  data["slowdowns"] = sim::Json::array();
  for (const Slowdown& one : slowdowns) {
    data["slowdowns"].push_back({{"steps", grid.steps_at(one.point)},
                                 {"workload", one.workload},
                                 {"passed", one.has_passed},
                                 {"groups", one.by_size.json()}});
  }
  const std::vector<Outcome> all = outcomes();
  const sim::Page page{title,
                       description,
                       std::ranges::max(all) == Outcome::kPassed,
                       tally(all),
                       {"slowdown.js", "sweep.js"}};
  replace_file(folder / kPlotsFileName, page.html(data));
}

}  // namespace qedsim::batch
