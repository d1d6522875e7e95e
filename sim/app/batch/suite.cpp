#include "sim/app/batch/suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "hal/base/error.h"
#include "hal/base/text.h"
#include "sim/app/batch/options.h"
#include "sim/scenario/built_in.h"

namespace qedsim::batch {
namespace {

namespace fs = std::filesystem;

/// Whether `path` is or holds a copy of a scenario that a run or a sweep saved with its output.
bool is_output(const fs::path& path) {
  std::error_code absent;
  const auto lies_beside = [&](std::string_view name) {
    return fs::exists(path.parent_path() / name, absent);
  };
  return (path.filename() == "scenario.yaml" && lies_beside("run.json")) ||
         (path.filename() == kRunsFolderName && lies_beside(kTableFileName));
}

void search_folder(const fs::path& folder, const std::string& prefix,
                   std::vector<SuiteEntry>& found) {
  std::error_code error;
  const std::set<fs::path> entries(fs::directory_iterator(folder, error), fs::directory_iterator());
  if (error)
    throw InputError(fmt::format("cannot read '{}': {}", folder.string(), error.message()));
  for (const fs::path& path : entries) {
    const std::string name = path.filename();
    if (name.starts_with('.') || is_output(path)) continue;
    if (fs::is_directory(path, error)) {
      if (!fs::is_symlink(path, error)) search_folder(path, prefix + name + "/", found);
    } else if (is_named_as_scenario(path)) {
      found.push_back({path, prefix + path.stem().string()});
    }
  }
}

std::vector<SuiteEntry> scenarios_at(const std::string& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) {
    std::vector<SuiteEntry> found;
    search_folder(path, {}, found);
    if (!found.empty()) return found;
    if (sim::built_in_scenarios().contains(path)) return {{path, path}};
    throw InputError(fmt::format("'{}' holds no .yaml or .yml file", path));
  }
  if (!fs::exists(path, absent) && !sim::built_in_scenarios().contains(path)) {
    const bool is_word = path.find_first_of("./") == std::string::npos;
    throw InputError(
        fmt::format("'{}' is no file, folder or built-in scenario{}", path,
                    is_word ? "; the nearest is '" + sim::nearest_built_in(path) + "'" : ""));
  }
  // The stem of `...yaml` is `..`, which would name the parent folder.
  const std::string stem = fs::path(path).stem();
  return {{path, stem.starts_with('.') ? fs::path(path).filename().string() : stem}};
}

}  // namespace

bool is_named_as_scenario(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".yaml" || extension == ".yml";
}

std::vector<SuiteEntry> find_scenarios(std::span<const std::string> paths, bool may_rename) {
  std::vector<SuiteEntry> suite;
  std::set<fs::path> files;
  std::map<std::string, std::string> owners;
  for (const std::string& path : paths) {
    for (const auto& [scenario, wanted] : scenarios_at(path)) {
      if (!files.insert(fs::absolute(scenario).lexically_normal()).second) continue;
      std::string name = wanted;
      for (int number = 2; !owners.try_emplace(name, scenario).second; ++number) {
        if (!may_rename) {
          throw InputError(
              fmt::format("'{}' and '{}' would share one golden trace; give the folder above them",
                          owners[name], scenario));
        }
        name = fmt::format("{}-{}", wanted, number);
      }
      suite.push_back({scenario, name});
    }
  }
  return suite;
}

}  // namespace qedsim::batch
