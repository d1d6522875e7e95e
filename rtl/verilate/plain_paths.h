#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace qedsim::rtl {

/// Verilator expands `$NAME` in a path, loses its line breaks, and writes it unescaped into
/// `` `line`` directives and C++. So a path with any unusual character reaches it as a symbolic
/// link with a plain name, in the folder that it runs in.
class PlainPaths {
 public:
  /// What to call this absolute path in front of Verilator.
  std::string name_for(const std::filesystem::path& path);

  void make_links(const std::filesystem::path& folder) const;
  /// Verilator's words, with the true paths in them.
  [[nodiscard]] std::string restore(std::string_view text) const;

 private:
  struct Link {
    std::string name;
    std::filesystem::path target;
  };

  std::vector<Link> links_;
};

}  // namespace qedsim::rtl
