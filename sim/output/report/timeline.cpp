#include "sim/output/report/timeline.h"

#include "sim/ranks/gather.h"

namespace qedsim::sim {
namespace {

/// Trace viewers resolve nanoseconds. Rounding the endpoints, and not the durations, keeps each
/// stage within its request.
std::chrono::nanoseconds viewed(Time time) {
  return std::chrono::round<std::chrono::nanoseconds>(time);
}

std::string microseconds(std::chrono::nanoseconds time) {
  return fmt::format("{}.{:03}", time / 1us, time % 1us / 1ns);
}

}  // namespace

// No name needs JSON escaping: host and fault names hold only letters, digits, `_` and `-`.
Timeline::Timeline(Ranks& ranks, const std::filesystem::path& folder) : ranks_(ranks) {
  if (!ranks.is_first()) return;
  file_.emplace(folder / kFileName).write(R"({"displayTimeUnit":"ns","traceEvents":[)");
}

u32 Timeline::add_process(std::string_view name) {
  write_event(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}})",
                          ++processes_, name));
  return processes_;
}

void Timeline::watch(const FaultTally& tally) {
  if (!fault_process_) fault_process_ = add_process("faults");
  const auto row = static_cast<u32>(fault_names_.size());
  fault_names_.push_back(tally.label());
  tally.report_to([this, row](const Firing& firing) {
    add({firing.time, *fault_process_, row, firing.time, *firing.rule.action,
         fmt::format(R"("place":"{}")", firing.place)});
  });
}

void Timeline::write_before(Time time) {
  // A rule can fire at several places at once, which only the arguments tell apart.
  const auto source = [&](const Slice& slice) {
    return std::tuple(slice.process, slice.row,
                      slice.process == fault_process_ ? slice.arguments : std::string_view());
  };
  gather(ranks_, slices_);
  drain_before(slices_, time, source, [&](const Slice& slice) { write(slice); });
}

void Timeline::close() {
  if (!file_) return;
  file_->write("\n]}\n");
  file_->close();
}

void Timeline::write(const Slice& slice) {
  const u32 thread = thread_for(slice);
  if (slice.process == fault_process_) {
    return write_event(fmt::format(
        R"("ph":"i","cat":"fault","name":"{}","pid":{},"tid":{},"ts":{},"args":{{{}}})", slice.name,
        slice.process, thread, microseconds(viewed(slice.time)), slice.arguments));
  }
  write_span(slice, thread, slice.row == kSlowPathRow ? "ramrod" : "request", slice.name,
             slice.start, slice.time, slice.arguments);
  Time start = slice.start;
  for (std::size_t stage = 0; stage < kStages; start += slice.stages[stage++]) {
    if (slice.stages[stage] == Time{}) continue;
    write_span(slice, thread, "stage", name_of(static_cast<Stage>(stage)), start,
               start + slice.stages[stage]);
  }
}

u32 Timeline::thread_for(const Slice& slice) {
  std::vector<Lane>& lanes = lanes_[{slice.process, slice.row}];
  for (Lane& lane : lanes) {
    if (lane.busy_until > slice.start) continue;
    lane.busy_until = slice.time;
    return lane.thread;
  }
  lanes.push_back({++threads_, slice.time});
  const std::string thread = fmt::format(R"("ph":"M","pid":{},"tid":{})", slice.process, threads_);
  write_event(
      fmt::format(R"({},"name":"thread_name","args":{{"name":"{}"}})", thread, row_name(slice)));
  write_event(fmt::format(R"({},"name":"thread_sort_index","args":{{"sort_index":{}}})", thread,
                          slice.row));
  return threads_;
}

std::string Timeline::row_name(const Slice& slice) const {
  if (slice.process == fault_process_) return fault_names_[slice.row];
  return slice.row == kSlowPathRow ? "slow_path" : fmt::format("qp#{}", slice.row - row_of_qp(0));
}

void Timeline::write_span(const Slice& slice, u32 thread, std::string_view category,
                          std::string_view name, Time start, Time end, std::string_view arguments) {
  write_event(fmt::format(
      R"("ph":"X","cat":"{}","name":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}})",
      category, name, slice.process, thread, microseconds(viewed(start)),
      microseconds(viewed(end) - viewed(start)), arguments));
}

void Timeline::write_event(std::string_view fields) {
  if (!file_) return;
  file_->write(fmt::format("{}\n{{{}}}", std::exchange(is_first_event_, false) ? "" : ",", fields));
}

}  // namespace qedsim::sim
