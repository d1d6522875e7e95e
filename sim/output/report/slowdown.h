// Slowdown by flow size, for a run and for a sweep.
#pragma once

#include "sim/scenario/expectation.h"
#include "sim/workloads/workload.h"

namespace qedsim::sim {

/// Empty unless the flow has ended with the status `ok`. It is rounded to four decimals, so a
/// flow table gives the same figures as the run that wrote it.
std::optional<double> slowdown_of(const FlowResult& flow);

/// The value of the nearest rank. `sorted` must not be empty.
double percentile_of(std::span<const double> sorted, u32 percent);

/// Only the flows of a `flows` workload differ in size.
inline bool has_slowdown_by_size(const WorkloadSpec& workload) { return *workload.kind == "flows"; }

class SlowdownBySize {
 public:
  static constexpr std::string_view kColumns = "min_bytes,max_bytes,flows,p50,p95,p99";

  struct Sample {
    u64 bytes;
    double slowdown;
  };

  /// Sorts the flows by size, and cuts them into 10 to 20 groups of about equally many. Flows of
  /// one size stay together, so there may be fewer.
  explicit SlowdownBySize(std::vector<Sample> flows);
  static SlowdownBySize of(const WorkloadResult& workload);

  /// A line for each group, with `prefix` before its kColumns.
  [[nodiscard]] std::string csv_rows(std::string_view prefix = {}) const;
  /// A list with an object for each group, whose keys are kColumns.
  [[nodiscard]] Json json() const;

 private:
  struct Group {
    u64 min_bytes;
    u64 max_bytes;
    u64 flows;
    double p50;
    double p95;
    double p99;
  };

  std::vector<Group> groups_;
};

}  // namespace qedsim::sim
