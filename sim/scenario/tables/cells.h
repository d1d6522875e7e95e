// Cuts a line of a table into cells, as people and spreadsheets write it.
#pragma once

#include <string_view>
#include <vector>

namespace qedsim {

using Cells = std::vector<std::string_view>;

/// Semicolons, commas or white space part the cells. Quotes are dropped, and a unit stays with its
/// number. So does a comma, where something else parts the cells. Empty cells at the end are
/// dropped.
Cells cells_of(std::string_view line);

bool is_number(std::string_view cell);

/// Whether `word`, in any letter case, is in a list that spaces part.
bool is_among(std::string_view word, std::string_view list);

}  // namespace qedsim
