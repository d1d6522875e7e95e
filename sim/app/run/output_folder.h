#pragma once

#include <filesystem>
#include <set>

#include "hal/base/ledger.h"
#include "sim/app/run/results.h"

namespace qedsim::sim {

/// The folder of one run. Its `run.json` has the fingerprints of the files that qedsim wrote there,
/// and so the next run knows which are stale and which are the user's. Until the run ends, a ledger
/// has them.
class OutputFolder {
 public:
  using Names = std::set<std::filesystem::path>;

  /// Makes the folder, locks it, and removes the last run's files other than `inputs`. A file of
  /// the user's under one of `names` is renamed, with a `notice`. Throws an InputError, before
  /// anything is changed, if one of `names` is an input or leads out of the folder, or if another
  /// run has it.
  OutputFolder(std::filesystem::path path, Names names, std::span<const InputFile> inputs,
               const Notice& notice);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  /// The file appears whole or not at all.
  void write(const std::filesystem::path& name, std::string_view text) const;
  /// Writes `run.json`, with the list of files, and last of all `results.json`.
  void finish(const Json& results, Json record);

 private:
  void check_names(std::span<const InputFile> inputs) const;
  void lock();
  void recall_last_run();
  [[nodiscard]] bool stays_inside(const std::filesystem::path& name) const;

  std::filesystem::path path_;
  Names names_;
  std::unique_ptr<void, int (*)(void*)> lock_{nullptr, nullptr};
  std::optional<Ledger> ledger_;
};

}  // namespace qedsim::sim
