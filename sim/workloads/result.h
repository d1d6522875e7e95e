// What a workload reports. A workload that runs as halves has one result for each, and they are
// merged when the run ends.
#pragma once

#include <map>
#include <string>

#include "sim/workloads/histogram.h"
#include "sim/workloads/stage_clock.h"

namespace qedsim::sim {

struct FlowResult {
  /// Adds what the flow's other end has seen.
  void merge(const FlowResult& other);
  void serialize(auto& archive) {
    archive(from, to, qp, index, bytes, start, finish, ideal, status, failed_at);
  }

  std::string from;
  std::string to;
  u32 qp = 0;
  /// The flow's position in the merged result. Only halves need to set it.
  u32 index = 0;
  u64 bytes = 0;
  std::optional<Time> start;
  std::optional<Time> finish;
  /// The time that its packets would take on an idle path, with no time spent in the hosts.
  Time ideal{};
  std::string status;  ///< Empty until it has ended.
  /// If both ends have failed, the earlier failure is the one that is reported.
  Time failed_at = kForever;
};

struct WorkloadResult {
  /// Counts a message that has completed without an error.
  void add_message(Time message_latency, const StageTimes& stages);
  /// Adds the result of another half. The status stays empty unless both have ended.
  void merge(const WorkloadResult& other);
  void serialize(auto& archive) {
    archive(status, failed_at, messages, bytes, mismatched_bytes, latency, stage_totals, flows,
            extras, extra_counts, extra_rates, extra_words, local);
  }

  std::string status;  ///< Empty until it has ended; then `ok`, or the cause of its failure.
  /// If several halves have failed, the earliest failure is the one that is reported.
  Time failed_at = kForever;
  u64 messages = 0;
  u64 bytes = 0;
  u64 mismatched_bytes = 0;
  Histogram latency;
  /// Picoseconds in each stage, summed over the messages.
  std::array<u128, kStages> stage_totals{};
  std::vector<FlowResult> flows;

  // Fields of the results that only this kind of workload has.
  /// Of several halves, the largest value is reported.
  std::map<std::string, std::optional<i64>> extras;
  /// These are summed over the halves.
  std::map<std::string, u64> extra_counts;
  /// Bytes, which are summed too, and reported in Gb/s over the workload's time.
  std::map<std::string, double> extra_rates;
  /// The first half's word that is not empty is reported, or else `none`.
  std::map<std::string, std::string> extra_words;
  /// The numbers that a peer needs of our end, by name. The first half's are reported.
  std::map<std::string, std::optional<u64>> local;
};

}  // namespace qedsim::sim
