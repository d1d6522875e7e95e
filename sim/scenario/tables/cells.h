// Splits a line of a table into cells, in the formats that people and spreadsheets write.
#pragma once

#include <string_view>
#include <vector>

namespace qedsim {

using Cells = std::vector<std::string_view>;

/// Cells are separated by semicolons, commas or white space. Quotes are removed, and a unit stays
/// with its number. A comma also stays in its number if the line uses another separator. Empty
/// cells at the end are dropped.
Cells cells_of(std::string_view line);

bool is_number(std::string_view cell);

/// Whether the space-separated `list` contains `word`, ignoring the word's letter case.
bool is_among(std::string_view word, std::string_view list);

}  // namespace qedsim
