#pragma once

#include "sim/app/batch/grid.h"
#include "sim/app/batch/runner.h"

namespace qedsim::batch {

/// One run of a sweep, and its measurements.
struct Trial {
  Run run;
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

  /// The headings and the rows, without the `folder` column.
  [[nodiscard]] std::vector<std::vector<std::string>> cells() const;
  [[nodiscard]] std::vector<Outcome> outcomes() const;
  /// These write `sweep.csv` and `sweep.html`.
  void write_csv() const;
  void write_plots() const;

  const Grid& grid;
  std::filesystem::path folder;
  std::string title;
  std::string description;
  std::vector<std::string> metrics;
  std::vector<Row> rows;
};

}  // namespace qedsim::batch
