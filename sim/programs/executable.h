#pragma once

#include <filesystem>
#include <string>

namespace qedsim::programs {

/// Finds a program as a shell in `folder` would, with `search_path` as its PATH. Throws an
/// InputError if the program is missing.
std::filesystem::path find_command(const std::string& name, const std::filesystem::path& folder,
                                   const std::string& search_path);

/// Does the same, and also throws if no library can be preloaded into the program.
std::filesystem::path find_executable(const std::string& name, const std::filesystem::path& folder,
                                      const std::string& search_path);

}  // namespace qedsim::programs
