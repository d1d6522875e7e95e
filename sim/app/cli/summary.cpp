#include "sim/app/cli/summary.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "sim/app/cli/table.h"
#include "sim/app/run/stall_report.h"

namespace qedsim::cli {
namespace {

std::string scaled(double value, const std::array<std::string_view, 4>& units) {
  std::size_t unit = 0;
  for (; value >= 1000 && unit + 1 < units.size(); ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 2, units[unit]);
}

std::string time_cell(const sim::Json& nanoseconds) {
  return nanoseconds.is_null() ? "-" : rough_time(nanoseconds.get<double>());
}

std::string rate_cell(const sim::Json& gbps) {
  return gbps.is_null() ? "-" : scaled(gbps.get<double>() * 1e9, {"b/s", "kb/s", "Mb/s", "Gb/s"});
}

/// What each design has cost, and whether it ever had to hold a beat.
std::string design_lines(const sim::Json& blocks) {
  std::string lines;
  for (const auto& [name, block] : blocks.items()) {
    if (!block.contains("skipped_cycles")) continue;
    lines += fmt::format("{} was clocked for {} cycles and slept for {}", name,
                         block["cycles"].dump(), block["skipped_cycles"].dump());
    if (block.contains("held_beats")) {
      lines += fmt::format("; {} of its beats waited for tready", block["held_beats"].dump());
    }
    lines += "\n";
  }
  return lines;
}

std::string rtl_table(const sim::Json& blocks) {
  if (blocks.empty()) return "";
  Table table{{"rtl", "transfers", "unused ports"}};
  for (const auto& [name, block] : blocks.items()) {
    std::vector<std::string> unused;
    for (const auto& [port, transfers] : block["ports"].items()) {
      if (transfers == 0) unused.push_back(port);
    }
    table.push_back({name, block["transfers"].dump(),
                     unused.empty() ? "-" : fmt::format("{}", fmt::join(unused, ", "))});
  }
  return "\n" + as_text(table) + design_lines(blocks);
}

/// For the workloads that have a peer: the numbers of our end, and what has not been checked.
std::string peer_lines(const sim::Json& workloads) {
  std::string lines;
  for (const auto& [name, workload] : workloads.items()) {
    if (!workload.contains("local")) continue;
    std::vector<std::string> numbers;
    for (const std::string key : {"qp", "psn", "rkey", "address"}) {
      const sim::Json& number = workload["local"][key];
      if (number.is_null()) continue;
      numbers.push_back(key == "psn" ? fmt::format("psn {}", number.get<u64>())
                                     : fmt::format("{} {:#x}", key, number.get<u64>()));
    }
    if (numbers.empty()) continue;
    lines += fmt::format("{}: our end has {}\n", name, fmt::join(numbers, ", "));
    if (workload["uncompared_bytes"] == 0) continue;
    lines +=
        fmt::format("{}: {} bytes were not compared, {}\n", name,
                    workload["uncompared_bytes"].dump(), workload["uncompared"].get<std::string>());
  }
  return lines.empty() ? "" : "\n" + lines;
}

std::string collective_lines(const sim::Json& workloads) {
  std::string lines;
  for (const auto& [name, workload] : workloads.items()) {
    if (!workload.contains("bus_gbps") || workload["status"] != "ok") continue;
    lines += fmt::format("{}: bus bandwidth {}, algorithm bandwidth {}\n", name,
                         rate_cell(workload["bus_gbps"]), rate_cell(workload["algorithm_gbps"]));
  }
  return lines.empty() ? "" : "\n" + lines;
}

/// A table of each workload's goodput and latency, and the totals.
std::string summarise(const sim::Json& results) {
  Table table{{"workload", "status", "messages", "bytes", "goodput", "latency p50", "p99", "max"}};
  for (const auto& [name, workload] : results["workloads"].items()) {
    const sim::Json& latency = workload["latency_ns"];
    table.push_back({name, workload["status"].get<std::string>(), workload["messages"].dump(),
                     rough_size(workload["bytes"].get<double>()),
                     rate_cell(workload["goodput_gbps"]), time_cell(latency["p50"]),
                     time_cell(latency["p99"]), time_cell(latency["max"])});
  }
  const sim::Json& totals = results["totals"];
  return as_text(table, 2) + collective_lines(results["workloads"]) +
         peer_lines(results["workloads"]) + rtl_table(results.value("rtl", sim::Json::object())) +
         fmt::format("\n{} simulated: {} data packets, {} retransmits, {} drops, {} pauses\n",
                     time_cell(results["sim_time_ns"]), totals["data_packets"].dump(),
                     totals["retransmits"].dump(), totals["drops"].dump(),
                     totals["pfc_pauses"].dump()) +
         (results["repeatable"].get<bool>()
              ? ""
              : "A live peer took part, so this run is not repeatable\n");
}

void print_failures(std::span<const sim::Json> failures) {
  for (const sim::Json& failure : failures) {
    fmt::print(stderr, "qedsim: {}\n", failure.get<std::string>());
  }
}

}  // namespace

std::string rough_size(double bytes) { return scaled(bytes, {"B", "KB", "MB", "GB"}); }

std::string rough_time(double nanoseconds) { return scaled(nanoseconds, {"ns", "us", "ms", "s"}); }

void print_outcome(const sim::Json& results, const std::string& output_folder, bool quiet) {
  const std::span failures(results["failures"].get_ref<const sim::Json::array_t&>());
  const std::size_t causes = results["causes"].size();
  print_failures(failures.first(causes));

  const bool passed = results["passed"].get<bool>();
  const sim::Json& stall = results["stall"];
  if (!quiet) {
    fmt::print("{}{}; output is in {}\n", summarise(results), passed ? "Passed" : "FAILED",
               output_folder);
    // A deadlock is worth explaining even if the scenario expects it.
    if (passed && !stall["cycle"].empty()) fmt::print("{}", sim::describe_stall(results));
    std::fflush(stdout);
  }
  // A run that such a failure has cut short did not stall, and its waits would bury the cause.
  const bool is_cut_short = stall["reason"] == "rtl_failed" || stall["reason"] == "peer_failed" ||
                            stall["reason"] == "wire_violation";
  if (!passed && !is_cut_short) fmt::print(stderr, "{}", sim::describe_stall(results));
  print_failures(failures.subspan(causes));
}

}  // namespace qedsim::cli
