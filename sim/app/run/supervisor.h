#pragma once

#include <deque>

#include "sim/scenario/scenario.h"
#include "sim/workloads/halves/half.h"

namespace qedsim::sim {

/// The run-time state of one workload of the scenario.
struct Task {
  /// One half of the workload (the part on one host), or a whole workload that is not split into
  /// halves. Each part has a thread, on the rank of its host.
  struct Part {
    u32 number;
    std::unique_ptr<Workload> workload;
    bool has_ended = false;
    platform::WaitQueue wound_down;
  };

  Task(const WorkloadSpec& workload_spec, Site site, const Border& border, Channel& channel,
       ResponderGate& responders);

  /// The messages completed so far on this rank. Unlike `result`, this count is current during the
  /// run.
  [[nodiscard]] u64 messages() const;
  /// `foreign` has the results of the other ranks' parts, by their numbers.
  void merge_results(const std::map<u32, WorkloadResult>& foreign);

  const WorkloadSpec* spec;
  Team team;
  std::vector<Part> parts;  ///< This rank's.
  /// Opens when all parts have returned from `run`, or have been skipped.
  Barrier ended;
  /// The tasks that this task's key `after` names.
  std::vector<Task*> earlier;
  bool skipped = false;
  /// The merged result of all parts. It is updated only on the first rank, before the run and at
  /// its end.
  WorkloadResult result;
};

/// Sets up, runs and tears down each workload. Hosts learn that a workload or the run has ended
/// only from barriers on the out-of-band channel.
class Supervisor {
 public:
  /// Collective. `on_finished` is called on a thread, once every workload has been torn down.
  Supervisor(const Scenario& scenario, const Site& site, Border& border,
             std::function<void()> on_finished);

  [[nodiscard]] const std::deque<Task>& tasks() const { return tasks_; }
  /// Collective. Completes the results and the workloads' files, however the run has ended.
  void conclude();

 private:
  void supervise(Task& task, Task::Part& part);
  /// Waits for the part's `after` and `start`. Returns false if the part must not run.
  bool await_start(Task& task, Task::Part& part);
  void wind_down();
  void gather_results();

  platform::Cpu& cpu_;
  Ranks& ranks_;
  Channel channel_;
  ResponderGate responders_{cpu_};
  /// Opens when all foreground workloads have ended. The background workloads then wind down.
  Barrier foreground_ended_;
  Barrier torn_down_;
  std::deque<Task> tasks_;
};

}  // namespace qedsim::sim
