// The scenario reader, on built-in scenarios with words dropped, swapped and put in.
#include <stdexcept>

#include "sim/scenario/built_in.h"
#include "sim/scenario/scenario.h"
#include "sim/scenario/tables/line_reader.h"
#include "sim/scenario/tables/text_file.h"
#include "sim/workloads/flows/size_distribution.h"
#include "testbench/fuzz/targets/targets.h"

namespace qedsim::fuzz {
namespace {

constexpr auto kOddWords = std::to_array<std::string_view>(
    {"0",   "1",    "-1", "1e99", "4097",  "0x10",     "1,5",     "64k",  "1ps",
     "24h", "1bps", "~",  "[]",   "{}",    "&a ",      "*a",      "<<",   "\"",
     "\t",  "\n",   ": ", "- ",   "iwarp", "fat-tree", "members", "count"});

/// Words and the characters between them.
std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  while (!text.empty()) {
    const std::size_t length =
        std::clamp<std::size_t>(text.find_first_of(" \n:,[]{}"), 1, text.size());
    tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return tokens;
}

std::vector<u8> mutated_scenario(Dice& dice) {
  const auto& built_in = sim::built_in_scenarios();
  auto tokens = tokens_of(std::next(built_in.begin(), dice.below(built_in.size()))->second);
  for (u32 edits = dice.below(4); edits != 0; --edits) {
    std::string& token = tokens[dice.below(tokens.size())];
    token = dice.one_in(3) ? tokens[dice.below(tokens.size())]
                           : std::string(kOddWords[dice.below(kOddWords.size())]);
  }
  std::vector<u8> bytes;
  for (const std::string& token : tokens) bytes.insert(bytes.end(), token.begin(), token.end());
  if (dice.one_in(4)) dice.damage(bytes);
  return bytes;
}

/// Empty if it is refused.
std::string resolved(ByteView bytes) {
  try {
    return sim::resolved_yaml(*sim::parse_scenario(decode_text("fuzzed", bytes), "fuzzed"));
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

void fuzz_scenario(Dice& dice) {
  const std::string once =
      dice.one_in(8) ? resolved(dice.take(4096)) : resolved(mutated_scenario(dice));
  if (once != resolved({reinterpret_cast<const u8*>(once.data()), once.size()})) {
    throw std::logic_error("this resolved scenario does not resolve to itself:\n" + once);
  }
}

void fuzz_columns(Dice& dice) {
  constexpr auto kPieces =
      std::to_array<std::string_view>({"0 0\n", "10,50\n", "9 KB;100\n", "cdf", "size", "1", "100",
                                       " ", ",", ";", "\"", "\n", "#", "%"});
  std::vector<u8> bytes;
  for (u32 pieces = dice.below(12); pieces != 0; --pieces) {
    const std::string_view piece = kPieces[dice.below(kPieces.size())];
    bytes.insert(bytes.end(), piece.begin(), piece.end());
  }
  dice.damage(bytes);
  try {
    LineReader file("fuzzed", bytes);
    const sim::SizeDistribution sizes(file);
    if (sizes.size_at(0.25) > sizes.size_at(0.75)) throw std::logic_error("the sizes fall");
  } catch (const InputError& refusal) {
    if (!std::string_view(refusal.what()).starts_with("fuzzed:")) throw;
  }
}

}  // namespace qedsim::fuzz
