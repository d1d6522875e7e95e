#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace qedsim::batch {

struct SuiteEntry {
  /// A scenario file, or the name of a built-in scenario.
  std::string scenario;
  /// The path relative to the folder that the user gave, without the extension. Names are unique.
  std::string name;
};

bool is_named_as_scenario(const std::filesystem::path& path);

/// Expands files, folders and built-in names into a list of scenarios. If two have the same name,
/// the second gets a numeric suffix when `may_rename` is set, and is refused otherwise. Throws an
/// InputError for a path that leads to no scenario.
std::vector<SuiteEntry> find_scenarios(std::span<const std::string> paths, bool may_rename);

}  // namespace qedsim::batch
