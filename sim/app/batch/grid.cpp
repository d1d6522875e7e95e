#include "sim/app/batch/grid.h"

#include <fmt/core.h>

#include <algorithm>

#include "hal/base/error.h"
#include "hal/base/text.h"

namespace qedsim::batch {
namespace {

/// Tracks which YAML brackets and quotes are open, one character at a time.
class Nesting {
 public:
  [[nodiscard]] bool is_open() const { return depth_ != 0 || quote_ != 0; }

  /// `before` is the text of the current value up to `letter`.
  void take(char letter, std::string_view before) {
    if (quote_ != 0) {
      if (letter == quote_ && !is_escaped_) quote_ = 0;
      is_escaped_ = quote_ == '"' && letter == '\\' && !is_escaped_;
    } else if (letter == '"' || letter == '\'') {
      // A quote in the middle of a word is an apostrophe, and opens no string.
      if (before.empty() || before.find_last_of("[{,:'") == before.size() - 1) quote_ = letter;
    } else if (letter == '[' || letter == '{') {
      ++depth_;
    } else if (letter == ']' || letter == '}') {
      --depth_;
    }
  }

 private:
  int depth_ = 0;
  char quote_ = 0;
  bool is_escaped_ = false;
};

/// Values are YAML, so a separator within brackets or quotes belongs to its value.
std::vector<std::string> split_values(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  Nesting nesting;
  for (const char letter : text) {
    if (letter == separator && !nesting.is_open()) {
      parts.emplace_back();
    } else {
      nesting.take(letter, trim(parts.back()));
      parts.back() += letter;
    }
  }
  if (nesting.is_open()) throw InputError("a bracket or a quote lacks its partner");
  for (std::string& part : parts) {
    part = std::string(trim(part));
    if (part.empty()) throw InputError("a key or a value is empty; `null` stands for the default");
  }
  return parts;
}

}  // namespace

Axis::Axis(const std::string& option) try {
  const std::size_t equals = option.find('=');
  if (equals == std::string::npos) throw InputError("expected KEY=A,B,C or K1,K2=A:B,C:D");
  keys = split_values(option.substr(0, equals), ',');
  for (const std::string& step : split_values(option.substr(equals + 1), ',')) {
    steps.push_back(keys.size() == 1 ? std::vector{step} : split_values(step, ':'));
    if (steps.back().size() == keys.size()) continue;
    throw InputError(
        fmt::format("'{}' should hold {} values, with ':' between them", step, keys.size()));
  }
} catch (const InputError& error) {
  throw InputError("--vary " + option, error.what());
}

Grid::Grid(std::span<const std::string> options, std::size_t most) {
  for (const std::string& option : options) {
    const Axis& axis = axes_.emplace_back(option);
    for (const std::string& key : axis.keys) {
      if (std::ranges::count(keys_, key) != 0) {
        throw InputError("--vary " + option, fmt::format("'{}' is varied twice", key));
      }
      keys_.push_back(key);
    }
    size_ *= axis.steps.size();
    if (size_ > most) {
      throw InputError(
          fmt::format("the grid has more than the {} points that there is room for", most));
    }
  }
}

std::vector<std::size_t> Grid::steps_at(std::size_t point) const {
  std::vector<std::size_t> steps(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0; point /= axes_[axis].steps.size()) {
    steps[axis] = point % axes_[axis].steps.size();
  }
  return steps;
}

std::vector<std::string> Grid::values_at(std::size_t point) const {
  const std::vector<std::size_t> steps = steps_at(point);
  std::vector<std::string> values;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::vector<std::string>& step = axes_[axis].steps[steps[axis]];
    values.insert(values.end(), step.begin(), step.end());
  }
  return values;
}

std::vector<std::string> Grid::overrides_at(std::size_t point) const {
  std::vector<std::string> overrides = values_at(point);
  for (std::size_t i = 0; i < keys_.size(); ++i) overrides[i] = keys_[i] + "=" + overrides[i];
  return overrides;
}

}  // namespace qedsim::batch
