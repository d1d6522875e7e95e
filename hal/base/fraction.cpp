#include "hal/base/fraction.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "hal/base/error.h"
#include "hal/base/text.h"

namespace qedsim {
namespace {

/// Returns NaN unless the whole of `text` is a number.
double parse_real_or_nan(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? value : NAN;
}

}  // namespace

double Fraction::parse(std::string_view text) {
  text = trim(text);
  double value = parse_real_or_nan(text);
  if (text.ends_with('%')) {
    value = parse_real_or_nan(text.substr(0, text.size() - 1)) / 100;
  } else if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    value = parse_real_or_nan(text.substr(0, slash)) / parse_real_or_nan(text.substr(slash + 1));
  }
  if (text.find(',') != std::string_view::npos) {
    throw InputError(fmt::format(
        "'{}' has a comma, which could mark decimals or thousands; write 1.5 or 1500", text));
  }
  if (!std::isfinite(value)) {
    throw InputError(fmt::format("'{}' is not a number such as 0.25, 1/4 or 25%", text));
  }
  if (value < 0) throw InputError(fmt::format("'{}' is negative", text));
  return value;
}

std::string Fraction::format(double value) { return fmt::format("{}", value); }

}  // namespace qedsim
