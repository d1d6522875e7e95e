#include "sim/scenario/tables/line_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hal/base/text.h"
#include "sim/scenario/tables/text_file.h"

namespace qedsim {
namespace {

/// A heading with one of these units is refused, because bare numbers are read as bytes or seconds.
constexpr std::string_view kScalingUnits =
    "kb mb gb kib mib gib kbytes mbytes kilobytes megabytes gigabytes bits packets pkts ms us "
    "\u00b5s "
    "\u03bcs ns ps msec usec nsec millis micros nanos milliseconds microseconds nanoseconds "
    "minutes";

/// `flowSize (KB)` has the terms `flow`, `Size` and `KB`.
std::vector<std::string> terms_of(std::string_view heading) {
  std::string spaced;
  for (const char c : heading) {
    const bool ends_a_word = spaced.size() > 1 &&
                             std::islower(static_cast<u8>(spaced.back())) != 0 &&
                             std::islower(static_cast<u8>(spaced[spaced.size() - 2])) != 0;
    if (ends_a_word && std::isupper(static_cast<u8>(c)) != 0) spaced += ' ';
    spaced += std::string_view("_-()[]/:").find(c) != std::string_view::npos ? ' ' : c;
  }
  return split(spaced, ' ');
}

/// Returns the column that `heading` names. The last matching term decides, so `destination port`
/// is a port.
std::optional<std::size_t> column_named(std::string_view heading,
                                        std::span<const std::string_view> columns) {
  std::optional<std::size_t> named;
  for (const std::string& term : terms_of(heading)) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (is_among(term, columns[column])) named = column;
    }
  }
  return named;
}

/// A title may have a date in it, but it is mostly words, and a row is mostly numbers.
bool is_title_or_heading(const Cells& cells) {
  const auto is_name = [](std::string_view cell) { return !cell.empty() && !is_number(cell); };
  const auto numbers = std::ranges::count_if(cells, is_number);
  const auto names = std::ranges::count_if(cells, is_name);
  return numbers == 0 || (is_name(cells.front()) && names >= 3 && names > numbers);
}

void refuse_scaling_unit(const Cells& heading, const std::string& origin) {
  for (const std::string_view cell : heading) {
    for (const std::string& term : terms_of(cell)) {
      if (!is_among(term, kScalingUnits)) continue;
      throw InputError(origin,
                       fmt::format("a unit in a heading is not read, and '{}' has one; give "
                                   "bytes and seconds, or each value with its unit",
                                   cell));
    }
  }
}

}  // namespace

LineReader::LineReader(std::string file, ByteView bytes)
    : file_(std::move(file)), text_(decode_text(file_, bytes)) {
  replace_all(text_, "\u00a0", " ");
  rest_ = text_;
}

void LineReader::rewind() {
  rest_ = text_;
  number_ = 0;
  words_.clear();
  heading_.reset();
  order_.clear();
}

std::size_t LineReader::filled_words() const {
  return words() - static_cast<std::size_t>(std::ranges::count(words_, ""));
}

bool LineReader::read_line() {
  words_.clear();
  while (words_.empty() && !rest_.empty()) {
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
    ++number_;
    words_ = cells_of(line_.substr(0, std::min(line_.find('#'), line_.find("//"))));
  }
  return !words_.empty();
}

void LineReader::pick_columns() {
  if (order_.empty()) {
    words_.erase(words_.begin(), std::ranges::find_if_not(words_, &std::string_view::empty));
  } else {
    const std::size_t width = heading_->cells.size();
    if (words() > width) {
      refuse(width, "the line has more cells than the heading; for a number, write 1.5 or 1500");
    }
    Cells written = std::exchange(words_, {});
    written.resize(width, line_.substr(line_.size()));
    for (const std::size_t index : order_) words_.push_back(written[index]);
  }
  const auto empty = std::ranges::find(words_, "");
  if (empty != words_.end())
    refuse(static_cast<std::size_t>(empty - words_.begin()), "an empty cell");
}

bool LineReader::next() {
  if (!read_line()) return false;
  pick_columns();
  return true;
}

bool LineReader::next_row_of_any_form() {
  while (read_line() && is_title_or_heading(words_)) {
  }
  return !words_.empty();
}

bool LineReader::next_below_headings(std::span<const std::string_view> columns,
                                     const IsValue& is_value) {
  const auto names_a_column = [&](std::string_view cell) {
    return column_named(cell, columns).has_value();
  };
  // After a heading has been seen, every line with a number in it is a row.
  const auto is_skipped = [&] {
    if (is_value && is_value(words_.front()) && !names_a_column(words_.back())) return false;
    if (words() == columns.size() && std::ranges::any_of(words_, is_number) &&
        std::ranges::none_of(words_, names_a_column)) {
      return false;
    }
    return heading_ ? std::ranges::none_of(words_, is_number) : is_title_or_heading(words_);
  };
  while (read_line() && is_skipped()) {
    if (std::ranges::none_of(words_, names_a_column)) continue;
    refuse_scaling_unit(words_, origin(0));
    heading_ = {origin(0), words_};
  }
  if (words_.empty()) return false;
  // The saved line is a heading only if it has as many cells as the rows. Otherwise it was a title.
  if (heading_ && words() > 1 && heading_->cells.size() == words()) adopt_heading(columns);
  pick_columns();
  return true;
}

void LineReader::adopt_heading(std::span<const std::string_view> columns) {
  const auto& [origin, cells] = *heading_;
  std::vector<std::size_t> order(columns.size(), cells.size());
  bool is_out_of_place = false;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const auto column = column_named(cells[index], columns);
    if (!column) continue;
    if (order[*column] != cells.size()) {
      throw InputError(origin, fmt::format("'{}' and '{}' name the same column; rename one",
                                           cells[order[*column]], cells[index]));
    }
    order[*column] = index;
    is_out_of_place |= *column != index;
  }
  const auto lacking = std::ranges::find(order, cells.size());
  if (lacking == order.end()) {
    order_ = std::move(order);
  } else if (is_out_of_place) {
    throw InputError(origin,
                     fmt::format("the columns are in another order, and no heading has one "
                                 "of the words: {}",
                                 columns[static_cast<std::size_t>(lacking - order.begin())]));
  }
}

void LineReader::expect(std::string_view form) {
  // A line with numbers can be a title only above the first row.
  const bool is_first = number_ == 0;
  while (read_line() &&
         (is_first ? is_title_or_heading(words_) : std::ranges::none_of(words_, is_number))) {
  }
  pick_columns();
  require_form(form);
}

void LineReader::require_form(std::string_view form) const {
  if (words_.empty()) refuse(0, fmt::format("the file ends where a line '{}' should be", form));
  const auto wanted = static_cast<std::size_t>(std::ranges::count(form, ' ')) + 1;
  if (words() == wanted) return;
  const bool has_comma = words() > wanted && line_.find(',') != std::string_view::npos;
  refuse(words() > wanted ? wanted : 0,
         fmt::format("expected '{}', but the line has {} words{}", form, words(),
                     has_comma ? "; a comma parts columns here, so write 1.5 or 1500" : ""));
}

std::string LineReader::origin(std::size_t index) const {
  if (index >= words()) return fmt::format("{}:{}:1", file_, number_ + 1);
  return fmt::format("{}:{}:{}", file_, number_, words_[index].data() - line_.data() + 1);
}

void LineReader::refuse(std::size_t index, const std::string& cause) const {
  throw InputError(origin(index), cause);
}

}  // namespace qedsim
