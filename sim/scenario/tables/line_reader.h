#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/error.h"
#include "hal/base/types.h"
#include "sim/scenario/tables/cells.h"

namespace qedsim {

/// Reads a text file of columns, a line at a time. Empty lines, and all from a `#` or `//` on, are
/// passed over. Errors say `FILE:LINE:COLUMN`.
class LineReader {
 public:
  using IsValue = std::function<bool(std::string_view)>;

  LineReader(std::string file, ByteView bytes);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// Moves to the next line that has words. False at the end of the file.
  bool next();
  /// As `next`, but first passes over titles and headings. `columns` has, for each column, the
  /// words that may head it, as in `size bytes`. If a heading names them all, later lines give
  /// those columns alone, in this order. A line that begins with a word that `is_value` knows,
  /// such as a host's name, is a row however odd the rest of it is.
  bool next_below_headings(std::span<const std::string_view> columns, const IsValue& is_value = {});
  /// Moves to the next line that is not prose, without judging its cells.
  bool next_row_of_any_form();
  /// Passes over headings, and throws unless a line follows that has the words that `form` names.
  void expect(std::string_view form);
  /// Throws unless there is a line, with as many words as `form`, such as `SIZE PERCENT`.
  void require_form(std::string_view form) const;

  [[nodiscard]] std::size_t words() const { return words_.size(); }

  /// What `parse` makes of a word. Its InputError is given the word's place.
  template <class Parse>
  auto read(std::size_t index, Parse parse) const {
    try {
      return parse(words_[index]);
    } catch (const InputError& error) {
      refuse(index, error.what());
    }
  }

  [[nodiscard]] std::string origin(std::size_t index) const;
  [[noreturn]] void refuse(std::size_t index, const std::string& cause) const;

 private:
  struct Heading {
    std::string origin;
    Cells cells;
  };

  bool read_line();
  void pick_columns();
  void adopt_heading(std::span<const std::string_view> columns);

  std::string file_;
  std::string text_;
  std::string_view rest_;
  std::string_view line_;
  u64 number_ = 0;
  Cells words_;
  std::optional<Heading> heading_;
  /// Where the file has each column; empty unless a heading has named them all.
  std::vector<std::size_t> order_;
};

}  // namespace qedsim
