#pragma once

#include "sim/app/batch/grid.h"
#include "sim/app/batch/runner.h"
#include "sim/output/report/slowdown.h"

namespace qedsim::batch {

/// One run of a sweep, and its measurements.
struct Trial {
  Run run;
  /// The names of its workloads that have a slowdown by size.
  std::vector<std::string> flow_workloads;
  /// One value for each metric.
  std::vector<std::string> values;
};

/// A sweep's results, with one row for each point and seed. Points that resolve to the same
/// scenario share their trials.
struct SweepTable {
  struct Row {
    std::size_t point;
    const Trial* trial;
  };

  /// Of one workload at one point.
  struct Slowdown {
    std::size_t point;
    std::string workload;
    bool has_passed;
    sim::SlowdownBySize by_size;
  };

  /// The headings and the rows, without the `folder` column.
  [[nodiscard]] std::vector<std::vector<std::string>> cells() const;
  [[nodiscard]] std::vector<Outcome> outcomes() const;
  /// These write `sweep.csv`, `sweep.html` and, if there are `slowdowns`, `slowdown.csv`.
  void write_csv() const;
  void write_plots() const;
  void write_slowdowns() const;

  const Grid& grid;
  std::filesystem::path folder;
  std::string title;
  std::string description;
  std::vector<std::string> metrics;
  std::vector<Row> rows;
  std::vector<Slowdown> slowdowns;
};

}  // namespace qedsim::batch
