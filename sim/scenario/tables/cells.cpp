#include "sim/scenario/tables/cells.h"

#include <fmt/core.h>

#include <algorithm>

#include "hal/base/text.h"

namespace qedsim {
namespace {

/// The units that may follow a number after a space. `b` is omitted, as it is more often a host
/// name.
constexpr std::string_view kUnitWords =
    "bytes kb mb gb tb kib mib gib tib s sec ms msec us usec \u00b5s \u03bcs ns ps % g kbps mbps "
    "gbps "
    "mb/s gb/s";

Cells split_cells(std::string_view text, std::string_view separators) {
  Cells cells;
  while (!text.empty()) {
    const std::size_t start = text.find_first_not_of(' ');
    const std::size_t close =
        start < text.size() && text[start] == '"' ? text.find('"', start + 1) : 0;
    const std::size_t end =
        std::min(text.size(), text.find_first_of(separators, close < text.size() ? close : 0));
    std::string_view cell = trim(text.substr(0, end));
    if (cell.size() >= 2 && cell.starts_with('"') && cell.ends_with('"')) {
      cell = trim(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell.empty() ? text.substr(0, 0) : cell);
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

Cells split_cells_at_spaces(std::string_view text) {
  Cells cells;
  for (const std::string_view word : split_cells(text, " \t")) {
    if (word.empty()) continue;
    const bool is_unit = !cells.empty() && !is_number(word) &&
                         (is_number(cells.back()) ? word == "B" || is_among(word, kUnitWords)
                                                  : word.starts_with('('));
    if (is_unit) {
      cells.back() = {cells.back().begin(), word.end()};
    } else {
      cells.push_back(word);
    }
  }
  return cells;
}

}  // namespace

Cells cells_of(std::string_view line) {
  if (line.find(';') != std::string_view::npos) return split_cells(line, ";");
  if (line.find(',') != std::string_view::npos) {
    Cells cells = split_cells(line, ",");
    const auto is_whole = [](std::string_view cell) {
      return !is_number(cell) || split_cells_at_spaces(cell).size() == 1;
    };
    if (std::ranges::all_of(cells, is_whole)) return cells;
  }
  // A tab-separated heading may have spaces within a cell.
  if (line.find('\t') != std::string_view::npos) {
    Cells cells = split_cells(line, "\t");
    std::erase(cells, "");
    if (std::ranges::none_of(cells, is_number)) return cells;
  }
  return split_cells_at_spaces(line);
}

bool is_number(std::string_view cell) {
  const std::size_t digit = cell.find_first_not_of("+-.");
  return digit != std::string_view::npos &&
         std::isdigit(static_cast<unsigned char>(cell[digit])) != 0;
}

bool is_among(std::string_view word, std::string_view list) {
  return fmt::format(" {} ", list).find(" " + lower_case(word) + " ") != std::string::npos;
}

}  // namespace qedsim
