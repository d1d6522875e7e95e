#pragma once

#include "sim/output/report/history.h"
#include "sim/output/report/ladder.h"
#include "sim/output/report/request_tracker.h"
#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// What `report.html` is made from, once the run has ended.
struct Report {
  static constexpr std::string_view kFileName = "report.html";

  [[nodiscard]] std::string html() &&;

  const Scenario& scenario;
  const Json& results;
  /// In the scenario's order.
  std::vector<const WorkloadResult*> workloads;
  History::Summary history;
  const std::deque<RequestTracker>& trackers;
  const Ladder& ladder;
  /// Any of the NICs, for the order of its blocks.
  const Component& nic;
  Time end;
  /// Who waits for what, if the run has stalled.
  std::string stall;
};

}  // namespace qedsim::sim
