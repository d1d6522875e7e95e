#include "sim/scenario/tables/text_file.h"

#include <fmt/core.h>
#include <unicode/errorcode.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <algorithm>

#include "hal/base/error.h"
#include "hal/base/text.h"

namespace qedsim {
namespace {

using namespace std::string_view_literals;

/// The magic numbers of file types that users pass by mistake, and the advice for each.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kOtherFormats{
    {{"\x1f\x8b", "a gzip file; unpack it first"},
     {"PK\x03\x04", "a zip file or a workbook; unpack it, or save it as plain text"},
     {"\xd0\xcf\x11\xe0", "an Office document; save it as plain text"},
     {"{\\rtf", "rich text; save it as plain text"}}};

/// Converts from the Unicode encoding that ICU rates best, or from Windows-1252 if none matches.
/// ICU detects Unicode from the structure of the bytes. It only guesses other encodings from letter
/// frequencies, and can rate English with one `µ` higher as Latin-1 than as UTF-8, so those guesses
/// are ignored.
std::string to_utf8(std::span<const char> raw) {
  constexpr int kNoEvidence = 10;
  const auto length = static_cast<std::int32_t>(raw.size());
  icu::ErrorCode status;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(status));
  ucsdet_setText(detector.getAlias(), raw.data(), length, status);
  std::int32_t count = 0;
  const UCharsetMatch** first = ucsdet_detectAll(detector.getAlias(), &count, status);
  const std::span matches(first, static_cast<std::size_t>(count));
  const auto unicode = std::ranges::find_if(matches, [&](const UCharsetMatch* match) {
    return std::string_view(ucsdet_getName(match, status)).starts_with("UTF") &&
           ucsdet_getConfidence(match, status) > kNoEvidence;
  });
  const char* encoding =
      unicode != matches.end() ? ucsdet_getName(*unicode, status) : "windows-1252";
  std::string text;
  return icu::UnicodeString(raw.data(), length, encoding).toUTF8String(text);
}

void refuse_control_characters(const std::string& file, std::string_view text) {
  const auto at = static_cast<std::size_t>(
      std::ranges::find_if(text, [](u8 c) { return c < ' ' && c != '\t' && c != '\n'; }) -
      text.begin());
  if (at == text.size()) return;
  const std::string_view before = text.substr(0, at);
  throw InputError(
      fmt::format("{}:{}:{}", file, 1 + std::ranges::count(before, '\n'), at - before.rfind('\n')),
      fmt::format("the control character {:#04x}; is this a text file?",
                  static_cast<u8>(text[at])));
}

}  // namespace

std::string decode_text(const std::string& file, ByteView bytes) {
  const std::string_view raw(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  for (const auto& [first_bytes, advice] : kOtherFormats) {
    if (raw.starts_with(first_bytes))
      throw InputError(file + ":1:1", fmt::format("this is {}", advice));
  }
  std::string text = to_utf8(raw);
  for (const std::string_view invisible : {"\ufeff", "\u200b"}) replace_all(text, invisible, "");
  replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  // DOS ends a file with Ctrl-Z, and some tools pad it with zeros.
  text.resize(text.find_last_not_of("\x1a\0"sv) + 1);
  refuse_control_characters(file, text);
  return text;
}

}  // namespace qedsim
