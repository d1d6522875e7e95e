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

/// Reads a text file of columns, a line at a time. Empty lines are skipped, and so are comments
/// that start with `#` or `//`. Errors give `FILE:LINE:COLUMN`.
class LineReader {
 public:
  using IsValue = std::function<bool(std::string_view)>;

  LineReader(std::string file, ByteView bytes);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// Moves to the next line that has cells. Returns false at the end of the file.
  bool next();
  /// Like `next`, but first skips titles and headings. `columns` lists, for each column, the words
  /// that may appear in its heading, such as `size bytes`. If a heading names every column, later
  /// lines yield only those columns, in the order of `columns`. A line whose first word satisfies
  /// `is_value`, such as a host's name, is a row even if the rest looks like a title.
  bool next_below_headings(std::span<const std::string_view> columns, const IsValue& is_value = {});
  /// Moves to the next line that is not a title or a heading, without checking its cells.
  bool next_row_of_any_form();
  /// Goes back to before the first line.
  void rewind();
  /// Skips headings, and then checks the next line with `require_form`.
  void expect(std::string_view form);
  /// Throws unless the current line has as many words as `form`, such as `SIZE PERCENT`.
  void require_form(std::string_view form) const;

  [[nodiscard]] std::size_t words() const { return words_.size(); }
  /// After `next_row_of_any_form`, some of the words may be empty cells. This leaves them out.
  [[nodiscard]] std::size_t filled_words() const;
  [[nodiscard]] std::string_view word(std::size_t index) const { return words_[index]; }

  /// Returns `parse` of the word at `index`. An InputError from `parse` gets the word's location.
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
  /// The position in the file of each wanted column. It is empty unless a heading named them all.
  std::vector<std::size_t> order_;
};

}  // namespace qedsim
