#pragma once

#include "sim/output/report/history.h"
#include "sim/output/report/ladder.h"
#include "sim/output/report/request_tracker.h"
#include "sim/scenario/scenario.h"

namespace qedsim::sim {

/// The inputs to `report.html`, collected after the run has ended.
struct Report {
  static constexpr std::string_view kFileName = "report.html";

  [[nodiscard]] std::string html() &&;

  const Scenario& scenario;
  const Json& results;
  /// The workloads' results, in the scenario's order.
  std::vector<const WorkloadResult*> workloads;
  History::Summary history;
  /// By the NICs' nodes.
  std::map<u32, RequestTracker::Totals> requests;
  WireMisses& misses;
  const Ladder& ladder;
  /// Any one NIC. Only the order of its blocks is used.
  const Component& nic;
  Time end;
  /// The text of the stall report, if the run stalled.
  std::string stall;
};

}  // namespace qedsim::sim
