#include "sim/app/cli/table.h"

#include <fmt/format.h>

namespace qedsim::cli {

std::string as_text(const Table& table, std::size_t first_right_aligned) {
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i >= first_right_aligned ? fmt::format("{:>{}}  ", row[i], widths[i])
                                       : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string as_markdown(const Table& table) {
  std::string text;
  for (const auto& row : table) {
    text += fmt::format("| {} |\n", fmt::join(row, " | "));
    if (&row == &table.front()) {
      text += fmt::format("|{}|\n", fmt::join(std::vector<std::string>(row.size(), "---"), "|"));
    }
  }
  return text;
}

}  // namespace qedsim::cli
