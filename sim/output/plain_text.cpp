#include "sim/output/plain_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "hal/base/types.h"

namespace qedsim::sim {
namespace {

/// The length in bytes of the first UTF-8 character of `text`, or 0 if XML 1.0 (2.2) forbids it.
std::size_t xml_character_bytes(std::string_view text) {
  const auto first = static_cast<u8>(text.front());
  if (first < 0x80) return first >= ' ' || first == '\t' || first == '\n' || first == '\r' ? 1 : 0;
  const auto length = static_cast<unsigned>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  u64 code = first & low_bits(7 - length);
  for (const char next : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<u8>(next)) != 1) return 0;
    code = code << 6 | (static_cast<u8>(next) & low_bits(6));
  }
  constexpr std::array<u64, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const bool is_allowed =
      code < 0xd800 || (code >= 0xe000 && code < 0xfffe) || (code > 0xffff && code <= 0x10ffff);
  return code >= kLeastOfLength[length] && is_allowed ? length : 0;
}

std::string enclosed(std::string_view text, char quote, std::string_view inner_quote) {
  std::string result(1, quote);
  for (const char& letter : text)
    result += letter == quote ? inner_quote : std::string_view(&letter, 1);
  return result + quote;
}

bool is_number(std::string_view text) {
  double ignored = 0;
  return std::from_chars(text.begin(), text.end(), ignored).ptr == text.end();
}

}  // namespace

std::string markup_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = xml_character_bytes(text);
    switch (text.front()) {
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += length != 0 ? text.substr(0, length) : "\uFFFD";
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !is_number(text);
  const std::string cell = (is_formula ? "'" : "") + std::string(text);
  // Where the decimal mark is a comma, spreadsheets split at semicolons.
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : enclosed(cell, '"', "\"\"");
}

std::string shell_word(std::string_view text) {
  const bool is_plain = !text.empty() && std::ranges::all_of(text, [](char letter) {
    return std::isalnum(static_cast<u8>(letter)) != 0 ||
           std::string_view("_-+=./,:@").find(letter) != std::string_view::npos;
  });
  return is_plain ? std::string(text) : enclosed(text, '\'', R"('\'')");
}

std::string shell_command(std::span<const std::string> words) {
  std::string command;
  for (const std::string& word : words) command += (command.empty() ? "" : " ") + shell_word(word);
  return command;
}

}  // namespace qedsim::sim
