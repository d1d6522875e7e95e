#pragma once

#include <filesystem>
#include <map>

#include "hal/base/ledger.h"
#include "sim/app/batch/processes.h"

namespace qedsim::batch {

/// The job array of one sweep. It is known to Slurm by a name that follows from the sweep's folder,
/// and its cluster is noted there, so that a sweep which has lost its terminal can find it again.
class SlurmArray {
 public:
  /// `ledger` is that of the sweep's `folder`, and `options` are for sbatch.
  SlurmArray(Processes& processes, const std::filesystem::path& folder, const Ledger& ledger,
             Command options);

  /// Whether an earlier command's job is in the queue, or may be while Slurm does not answer.
  bool is_at_work();
  /// Returns the job's number, and its cluster if it has one. With `at_once` of 0, Slurm decides.
  /// Throws an InputError.
  std::string submit(std::span<const Command> commands, u32 at_once);
  /// Tells `done` of each submitted command that has ended since the last call, and returns whether
  /// all have. One whose task Slurm has ended is never heard of.
  bool gather(const Processes::Done& done);
  /// Until `is_done` or the queue is empty; an interrupt cancels the job. Throws an InputError if
  /// Slurm stays silent.
  void wait(const std::function<bool()>& is_done);

  /// What Slurm has to say of the tasks.
  [[nodiscard]] std::filesystem::path log() const { return shared_folder_ / "job.log"; }

 private:
  enum class Queue : u8 { kHasJob, kLacksJob, kSilent };

  Queue ask_queue();
  void cancel();
  [[nodiscard]] Command about_job(const std::string& program) const;
  /// Holds what sbatch has printed, `NUMBER` or `NUMBER;CLUSTER`, until the job is seen to end.
  [[nodiscard]] std::filesystem::path job_file() const { return folder_ / "job.id"; }

  Processes& processes_;
  const Ledger& ledger_;
  Command options_;
  std::filesystem::path folder_;
  std::filesystem::path shared_folder_;  ///< The same, as the nodes reach it.
  /// Holds a file for each command that has ended, named by its index.
  std::filesystem::path receipts_;
  std::string name_;
  std::string clusters_;  ///< Empty for the default one.
  Exit last_answer_;
  std::map<std::string, std::size_t> awaited_;  ///< By the name of its receipt.
};

}  // namespace qedsim::batch
