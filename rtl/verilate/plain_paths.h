#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace qedsim::rtl {

/// Verilator expands `$NAME` in a path, drops line breaks from it, and writes it unescaped into ``
/// `line`` directives and C++. A path with any unusual character is therefore passed to Verilator
/// as a symbolic link with a plain name, in the folder in which Verilator runs.
class PlainPaths {
 public:
  /// Returns the name to pass to Verilator for this absolute path.
  std::string name_for(const std::filesystem::path& path);

  void make_links(const std::filesystem::path& folder) const;
  /// Replaces the links' names in Verilator's output with the real paths.
  [[nodiscard]] std::string restore(std::string_view text) const;

 private:
  struct Link {
    std::string name;
    std::filesystem::path target;
  };

  std::vector<Link> links_;
};

}  // namespace qedsim::rtl
