#pragma once

#include <string>
#include <vector>

namespace qedsim::cli {

/// Rows of cells. The first row holds the headings.
using Table = std::vector<std::vector<std::string>>;

/// Columns from `first_right_aligned` on are aligned to the right.
std::string as_text(const Table& table, std::size_t first_right_aligned = std::string::npos);
std::string as_markdown(const Table& table);

}  // namespace qedsim::cli
