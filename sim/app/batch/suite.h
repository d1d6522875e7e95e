#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace qedsim::batch {

struct SuiteEntry {
  /// A file or a built-in name.
  std::string scenario;
  /// Its path below the folder that was given, without the extension. No two are the same.
  std::string name;
};

bool is_named_as_scenario(const std::filesystem::path& path);

/// The scenarios that files, folders and built-in names stand for. Of two with one name, the second
/// is numbered if `may_rename`. Throws an InputError for a path that leads to none.
std::vector<SuiteEntry> find_scenarios(std::span<const std::string> paths, bool may_rename);

}  // namespace qedsim::batch
