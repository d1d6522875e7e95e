#pragma once

#include <deque>

#include "sim/scenario/scenario.h"
#include "sim/workloads/halves/half.h"

namespace qedsim::sim {

/// One workload of the scenario, as it runs.
struct Task {
  /// A half, or the whole of a workload that is not written as halves. Each has a thread.
  struct Part {
    std::unique_ptr<Workload> workload;
    bool has_ended = false;
    platform::WaitQueue wound_down;
  };

  Task(const WorkloadSpec& workload_spec, Site site, Channel& channel);

  /// So far. Unlike `result`, it is up to date while the run goes on.
  [[nodiscard]] u64 messages() const;
  void merge_results();

  const WorkloadSpec* spec;
  Team team;
  std::vector<Part> parts;
  /// Opens when all parts have returned from `run`, or have been skipped.
  Barrier ended;
  /// The task that this one comes after, if any.
  Task* earlier = nullptr;
  bool skipped = false;
  /// Of all parts together, as it was before the run or at its end.
  WorkloadResult result;
};

/// Takes each workload through its set-up, its turn and its tear-down. Hosts learn that a workload
/// has ended, and that the run has, only from barriers on the out-of-band channel.
class Supervisor {
 public:
  /// `on_finished` is called on a thread, once every workload has been torn down.
  Supervisor(const Scenario& scenario, const Site& site, std::function<void()> on_finished);

  [[nodiscard]] const std::deque<Task>& tasks() const { return tasks_; }
  /// Completes the results and the workloads' files, however the run has ended.
  void conclude();

 private:
  void supervise(Task& task, Task::Part& part);
  /// Returns whether the part is to run.
  bool await_turn(Task& task, Task::Part& part);
  void wind_down();

  platform::Cpu& cpu_;
  Channel channel_;
  /// When it opens, the workloads in the background wind down.
  Barrier foreground_ended_;
  Barrier torn_down_;
  std::deque<Task> tasks_;
};

}  // namespace qedsim::sim
