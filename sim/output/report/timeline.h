#pragma once

#include "hal/base/file.h"
#include "sim/faults/tally.h"
#include "sim/output/recorders/recorder.h"
#include "sim/workloads/stage_clock.h"

namespace qedsim::sim {

/// Writes `timeline.json` in the Chrome trace format. A NIC is a process there, and a queue is as
/// many threads as it has had requests in flight, since the slices of one thread must not overlap.
class Timeline final : public Recorder {
 public:
  static constexpr std::string_view kFileName = "timeline.json";

  /// A work request, a ramrod, or with no length a fault.
  struct Slice {
    Time time;  ///< Of its end.
    u32 process;
    u32 row;
    Time start;
    std::string name;
    /// JSON, without its braces.
    std::string arguments;
    StageTimes stages{};
  };

  /// A NIC's first row holds its ramrods, and the others a QP each.
  static constexpr u32 kSlowPathRow = 0;
  static constexpr u32 row_of_qp(u32 qp) { return qp + 1; }

  explicit Timeline(const std::filesystem::path& folder);

  /// Returns its number.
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

  OutputFile file_;
  bool is_first_event_ = true;
  u32 processes_ = 0;
  u32 threads_ = 0;
  std::optional<u32> fault_process_;
  std::vector<std::string> fault_names_;
  std::map<std::pair<u32, u32>, std::vector<Lane>> lanes_;  ///< By process and row.
  std::vector<Slice> slices_;
};

}  // namespace qedsim::sim
