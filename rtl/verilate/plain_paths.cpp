#include "rtl/verilate/plain_paths.h"

#include <fmt/core.h>

#include <algorithm>

namespace qedsim::rtl {
namespace {

bool is_unusual(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) == 0 &&
         std::string_view("/._-").find(c) == std::string_view::npos;
}

}  // namespace

std::string PlainPaths::name_for(const std::filesystem::path& path) {
  if (std::ranges::none_of(path.native(), is_unusual)) return path;
  // Messages from a running twin show only the file name, so that is preserved where possible.
  std::string own = path.filename();
  if (std::ranges::none_of(own, is_unusual) && is_regular_file(path)) {
    return name_for(path.parent_path()) + "/" + own;
  }
  const auto known = std::ranges::find(links_, path, &Link::target);
  if (known != links_.end()) return known->name;

  constexpr std::size_t kLongestName = 100;
  own.erase(0, own.size() - std::min(own.size(), kLongestName));
  std::ranges::replace_if(own, is_unusual, '_');
  return links_.emplace_back(Link{fmt::format("link-{}-{}", links_.size(), own), path}).name;
}

void PlainPaths::make_links(const std::filesystem::path& folder) const {
  for (const auto& [name, target] : links_) create_symlink(target, folder / name);
}

std::string PlainPaths::restore(std::string_view text) const {
  std::string restored;
  while (!text.empty()) {
    const auto link =
        std::ranges::find_if(links_, [&](const Link& one) { return text.starts_with(one.name); });
    restored += link != links_.end() ? link->target.native() : text.substr(0, 1);
    text.remove_prefix(link != links_.end() ? link->name.size() : 1);
  }
  return restored;
}

}  // namespace qedsim::rtl
