#include "sim/app/batch/changes.h"

#include <fmt/core.h>

#include <charconv>
#include <map>

namespace qedsim::batch {
namespace {

/// Parses `text` as a number. A long double holds every 64-bit counter exactly.
std::optional<long double> number_in(const std::optional<std::string>& text) {
  if (!text || text->empty()) return std::nullopt;
  long double number = 0;
  const char* end = text->data() + text->size();
  const bool is_whole =
      std::from_chars(text->data(), end, number) == std::from_chars_result{end, {}};
  return is_whole ? std::optional(number) : std::nullopt;
}

std::string amount_of(const Change& change) {
  const auto before = number_in(change.before);
  const auto after = number_in(change.after);
  if (!before || !after) return {};
  const auto step = static_cast<double>(*after - *before);
  if (*before == 0) return fmt::format("  ({:+.9g})", step);
  const double percent = 100 * step / static_cast<double>(*before);
  return fmt::format("  ({:+.9g}, {:+.{}g}%)", step, percent, std::abs(percent) < 99.5 ? 2 : 5);
}

}  // namespace

std::vector<Change> changes_between(const sim::Figures& before, const sim::Figures& after) {
  std::map<std::string_view, std::string_view> unmatched;
  for (const auto& [path, value] : after) unmatched.emplace(path, value);
  std::vector<Change> changes;
  for (const auto& [path, value] : before) {
    const auto match = unmatched.extract(path);
    if (match && match.mapped() == value) continue;
    const Change change{path, value,
                        match ? std::optional<std::string>(match.mapped()) : std::nullopt};
    const auto number = number_in(change.before);
    if (!number || number != number_in(change.after)) changes.push_back(change);
  }
  for (const auto& [path, value] : after) {
    if (unmatched.contains(path)) changes.push_back({path, std::nullopt, value});
  }
  return changes;
}

std::string describe(std::span<const Change> changes) {
  std::size_t width = 0;
  for (const Change& change : changes) width = std::max(width, change.path.size());
  std::string text;
  for (const Change& change : changes) {
    text += fmt::format("{}{:<{}}  {} -> {}{}", text.empty() ? "" : "\n", change.path, width,
                        change.before.value_or("none"), change.after.value_or("none"),
                        amount_of(change));
  }
  return text;
}

}  // namespace qedsim::batch
