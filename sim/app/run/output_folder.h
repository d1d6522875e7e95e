#pragma once

#include <filesystem>
#include <set>

#include "hal/base/ledger.h"
#include "sim/app/run/results.h"

namespace qedsim::sim {

/// The output folder of one run. Its `run.json` lists the fingerprints of the files that qedsim
/// wrote there, so the next run can tell stale outputs from the user's files. Until the run ends, a
/// Ledger holds the fingerprints. The first rank owns the folder, and the others add files to it.
class OutputFolder {
 public:
  using Names = std::set<std::filesystem::path>;

  /// Collective. Creates the folder, locks it, and removes the last run's files other than
  /// `inputs`. `names` are the files that this run will write. A user's file with one of these
  /// names is renamed, and `notice` is called. Throws an InputError, before anything is changed, if
  /// one of `names` is an input or leads out of the folder, or if another run holds the lock.
  OutputFolder(Ranks& ranks, std::filesystem::path path, Names names,
               std::span<const InputFile> inputs, const Notice& notice);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// Writes a file atomically, if this is the first rank.
  void write(const std::filesystem::path& name, std::string_view text) const;
  /// Collective. Writes `run.json`, with the list of files, and last of all `results.json`.
  void finish(const Json& results, Json record);

 private:
  void take_over(std::span<const InputFile> inputs, const Notice& notice);
  void join(const Notice& notice);
  void check_names(std::span<const InputFile> inputs) const;
  void lock();
  void recall_last_run();
  [[nodiscard]] bool stays_inside(const std::filesystem::path& name) const;

  Ranks& ranks_;
  std::filesystem::path path_;
  Names names_;
  std::unique_ptr<void, int (*)(void*)> lock_{nullptr, nullptr};
  std::optional<Ledger> ledger_;
};

}  // namespace qedsim::sim
