#include "sim/app/batch/console.h"

#include <fmt/format.h>

namespace qedsim::batch {

std::string indented(std::string_view text, std::size_t most) {
  if (text.empty()) return {};
  const std::vector<std::string> lines = split(text, '\n');
  std::string result;
  for (std::size_t i = 0; i < std::min(lines.size(), most); ++i) result += "    " + lines[i] + "\n";
  if (lines.size() > most) result += fmt::format("    and {} more\n", lines.size() - most);
  return result;
}

void announce(const Run& run, std::string_view name, std::string_view repeat, bool quiet) {
  constexpr std::size_t kLinesOfReason = 40;
  const bool is_failure = run.outcome != Outcome::kPassed && run.outcome != Outcome::kInterrupted;
  if (quiet && !is_failure) return;
  std::string word(name_of(run.outcome));
  if (is_failure) std::ranges::transform(word, word.begin(), ::toupper);
  fmt::print("{:<11} {:6.2f} s  {}\n", word, run.seconds, name);
  if (is_failure) fmt::print("{}    repeat: {}\n", indented(run.reason, kLinesOfReason), repeat);
  std::fflush(stdout);
}

void print_notice(const std::string& sentence) { fmt::print(stderr, "qedsim: {}\n", sentence); }

std::string tally(std::span<const Outcome> outcomes) {
  std::map<Outcome, std::size_t> counts{{Outcome::kPassed, 0}};
  for (const Outcome outcome : outcomes) ++counts[outcome];
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace qedsim::batch
