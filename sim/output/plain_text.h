// Functions that escape arbitrary text for HTML, XML, CSV and the shell.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace qedsim::sim {

/// Escapes text for the content or an attribute of an HTML or XML element. Anything that XML cannot
/// hold, such as control characters and invalid UTF-8, becomes U+FFFD.
std::string markup_text(std::string_view text);

/// Escapes a cell of a CSV file (RFC 4180). Text that a spreadsheet would evaluate as a formula
/// gets a leading apostrophe.
std::string csv_cell(std::string_view text);

/// Quotes `text` as one word for a POSIX shell.
std::string shell_word(std::string_view text);
std::string shell_command(std::span<const std::string> words);

}  // namespace qedsim::sim
