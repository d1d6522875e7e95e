// Small operations on names and words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace qedsim {

std::string lower_case(std::string_view text);

/// Drops white space, including the no-break space, from both ends.
std::string_view trim(std::string_view text);

std::vector<std::string> split(std::string_view text, char separator);

/// Replaces each `from` in `text`.
void replace_all(std::string& text, std::string_view from, std::string_view to);

/// `RdmaWriteOnly` becomes `rdma_write_only`.
std::string snake_case(std::string_view camel);

/// Whether the shell pattern matches the dotted `path` or one of its ancestors.
bool scope_matches(const std::string& pattern, const std::string& path);

/// The candidate with the smallest edit distance to `word`; empty if there is none.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace qedsim
