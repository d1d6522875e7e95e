#pragma once

#include <filesystem>
#include <map>

#include "hal/base/ledger.h"
#include "sim/app/batch/processes.h"

namespace qedsim::batch {

/// The Slurm job array of one sweep. The job's name is derived from the sweep's folder, and its
/// cluster is saved in that folder. A sweep that was restarted after losing its terminal can
/// therefore find the job again.
class SlurmArray {
 public:
  /// `ledger` belongs to the sweep's `folder`. `options` are passed to sbatch.
  SlurmArray(Processes& processes, const std::filesystem::path& folder, const Ledger& ledger,
             Command options);

  /// Whether a job from an earlier command is in the queue. If Slurm does not answer, a saved job
  /// number counts as a yes.
  bool has_earlier_job();
  /// Returns the job's number, and its cluster if it has one. `at_once` limits the tasks that run
  /// in parallel; with 0, Slurm decides. Each task gets `cores` cores of one node. Throws an
  /// InputError if sbatch fails.
  std::string submit(std::span<const Command> commands, u32 at_once, u32 cores);
  /// Calls `done` for each submitted command that has ended since the last call, and returns
  /// whether all have ended. A command whose task Slurm killed is never reported.
  bool gather(const Processes::Done& done);
  /// Waits until `is_done` returns true or the job leaves the queue. An interrupt cancels the job.
  /// Throws an InputError if Slurm keeps failing to answer.
  void wait(const std::function<bool()>& is_done);

  /// The file that receives the tasks' output and Slurm's messages about them.
  [[nodiscard]] std::filesystem::path log() const { return shared_folder_ / "job.log"; }

 private:
  enum class Queue : u8 { kHasJob, kLacksJob, kSilent };

  Queue ask_queue();
  void cancel();
  [[nodiscard]] Command job_command(const std::string& program) const;
  /// This file holds sbatch's reply, `NUMBER` or `NUMBER;CLUSTER`, until the job is seen to end.
  [[nodiscard]] std::filesystem::path job_file() const { return folder_ / "job.id"; }

  Processes& processes_;
  const Ledger& ledger_;
  Command options_;
  std::filesystem::path folder_;
  std::filesystem::path shared_folder_;  ///< `folder_` as a canonical path, for the nodes.
  /// This folder holds a receipt file for each command that has ended, named by its index.
  std::filesystem::path receipts_;
  std::string name_;
  std::string clusters_;  ///< Empty for the default cluster.
  Exit last_answer_;
  /// The index of each unfinished command, by the name of its receipt.
  std::map<std::string, std::size_t> awaited_;
};

}  // namespace qedsim::batch
