#pragma once

#include <string>
#include <string_view>

namespace qedsim {

/// The kind of parameter that is written `0.25`, `1/4` or `25%`.
struct Fraction {
  using Value = double;
  static constexpr std::string_view kUnit = "fraction";
  /// Throws an InputError unless the value is finite and not negative.
  static double parse(std::string_view text);
  static std::string format(double value);
};

}  // namespace qedsim
