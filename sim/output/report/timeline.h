#pragma once

#include "hal/base/file.h"
#include "sim/faults/tally.h"
#include "sim/output/recorders/recorder.h"
#include "sim/ranks/ranks.h"
#include "sim/workloads/stage_clock.h"

namespace qedsim::sim {

/// Writes `timeline.json` in the Chrome trace format. Each NIC is a trace process. Slices on one
/// trace thread must not overlap, so a queue gets one thread for each request that is in flight at
/// the same time.
class Timeline final : public Recorder {
 public:
  static constexpr std::string_view kFileName = "timeline.json";

  /// A work request, a ramrod, or a fault, which has zero duration.
  struct Slice {
    void serialize(auto& archive) { archive(time, process, row, start, name, arguments, stages); }

    Time time;  ///< When the slice ends.
    u32 process;
    u32 row;
    Time start;
    std::string name;
    /// The members of the event's `args` object, as JSON without the braces.
    std::string arguments;
    StageTimes stages{};
  };

  /// A NIC's first row holds its ramrods, and each later row holds one QP.
  static constexpr u32 kSlowPathRow = 0;
  static constexpr u32 row_of_qp(u32 qp) { return qp + 1; }

  Timeline(Ranks& ranks, const std::filesystem::path& folder);

  /// Returns the new process's `pid`. Every rank must add all processes, in the same order.
  u32 add_process(std::string_view name);
  void add(Slice slice) { slices_.push_back(std::move(slice)); }
  void watch(const FaultTally& tally);

  void write_before(Time time) override;
  void close() override;

 private:
  struct Lane {
    u32 thread;
    Time busy_until;
  };

  void write(const Slice& slice);
  u32 thread_for(const Slice& slice);
  [[nodiscard]] std::string row_name(const Slice& slice) const;
  void write_span(const Slice& slice, u32 thread, std::string_view category, std::string_view name,
                  Time start, Time end, std::string_view arguments = {});
  void write_event(std::string_view fields);

  Ranks& ranks_;
  std::optional<OutputFile> file_;  ///< Only on the first rank.
  bool is_first_event_ = true;
  u32 processes_ = 0;
  u32 threads_ = 0;
  std::optional<u32> fault_process_;
  std::vector<std::string> fault_names_;
  std::map<std::pair<u32, u32>, std::vector<Lane>> lanes_;  ///< By process and row.
  std::vector<Slice> slices_;
};

}  // namespace qedsim::sim
