#include "hal/base/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "hal/base/error.h"
#include "hal/base/frequency.h"
#include "hal/base/text.h"

namespace qedsim {
namespace {

struct Unit {
  std::string_view name;
  u64 scale;
};

constexpr u64 kKilo = 1000;
constexpr u64 kMega = kKilo * kKilo;
constexpr u64 kGiga = kKilo * kMega;
constexpr u64 kTera = kKilo * kGiga;

// The units are listed largest first, so the first unit that divides a value gives its shortest
// spelling.
constexpr std::array<Unit, 9> kSizeUnits{{{"TiB", 1024_GiB},
                                          {"TB", kTera},
                                          {"GiB", 1_GiB},
                                          {"GB", kGiga},
                                          {"MiB", 1_MiB},
                                          {"MB", kMega},
                                          {"KiB", 1_KiB},
                                          {"KB", kKilo},
                                          {"B", 1}}};
constexpr std::array<Unit, 5> kTimeUnits{
    {{"s", kTera}, {"ms", kGiga}, {"us", kMega}, {"ns", kKilo}, {"ps", 1}}};
constexpr std::array<Unit, 5> kRateUnits{
    {{"Tbps", kTera}, {"Gbps", kGiga}, {"Mbps", kMega}, {"Kbps", kKilo}, {"bps", 1}}};
constexpr std::array<Unit, 4> kFrequencyUnits{
    {{"GHz", kGiga}, {"MHz", kMega}, {"kHz", kKilo}, {"Hz", 1}}};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

/// A parsed quantity: the number `digits` x 10^`exponent`, and the unit that follows it.
class Quantity {
 public:
  Quantity(std::string_view text, std::string_view example) : text_(trim(text)) {
    std::string_view rest = text_;
    if (rest.starts_with('-')) fail("is negative");
    if (rest.starts_with('+')) rest.remove_prefix(1);
    if (!read_hexadecimal(rest) && !read_decimal(rest)) {
      fail(fmt::format("is not a number such as {}", example));
    }
    if (rest.starts_with(',')) {
      fail("has a comma, which could mark decimals or thousands; write 1.5 or 1500");
    }
    unit_ = trim(rest);
  }

  [[nodiscard]] std::string_view unit() const { return unit_; }
  [[nodiscard]] bool is_zero() const { return digits_ == 0; }

  /// Returns the number multiplied by `scale`. Throws unless the product is an integer that fits in
  /// 64 bits.
  [[nodiscard]] u64 times(u64 scale, std::string_view whole_what) const {
    u128 value = u128{digits_} * scale;
    for (int i = exponent_; i < 0; ++i) {
      if (value % 10 != 0) fail(fmt::format("is not a whole number{}", whole_what));
      value /= 10;
    }
    for (int i = 0; i < exponent_ && value <= ~u64{0}; ++i) value *= 10;
    if (value > ~u64{0}) fail("is too large");
    return static_cast<u64>(value);
  }

  /// Refuses text such as `4.000`. No integer needs three decimals, so the point may well be a
  /// thousands separator.
  void refuse_thousands_point() const {
    const std::size_t point = text_.find('.');
    if (point >= 1 && point <= 3 && text_.size() == point + 4 && exponent_ == -3 &&
        digits_ >= 1000) {
      fail("has a point, which could mark decimals or thousands; write 4 or 4000");
    }
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("'{}' {}", text_, cause));
  }

 private:
  bool read_hexadecimal(std::string_view& rest) {
    if (!rest.starts_with("0x") && !rest.starts_with("0X")) return false;
    const auto [end, error] = std::from_chars(rest.begin() + 2, rest.end(), digits_, 16);
    if (error == std::errc::result_out_of_range) fail("is too large");
    if (error != std::errc()) return false;
    rest = {end, rest.end()};
    return true;
  }

  bool read_decimal(std::string_view& rest) {
    bool seen_digit = false;
    bool seen_point = false;
    for (; !rest.empty(); rest.remove_prefix(1)) {
      const char c = rest.front();
      if (is_digit(c)) {
        const u128 longer = u128{digits_} * 10 + static_cast<u8>(c - '0');
        if (longer > ~u64{0}) fail("has too many digits");
        digits_ = static_cast<u64>(longer);
        exponent_ -= seen_point ? 1 : 0;
        seen_digit = true;
      } else if (c == '.' && !seen_point) {
        seen_point = true;
      } else if (c != '_' || !seen_digit) {
        break;
      }
    }
    read_exponent(rest);
    return seen_digit;
  }

  void read_exponent(std::string_view& rest) {
    if (!rest.starts_with('e') && !rest.starts_with('E')) return;
    const std::string_view number = rest.substr(rest.substr(1).starts_with('+') ? 2 : 1);
    std::int8_t power = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), power);
    if (error != std::errc()) return;
    exponent_ += power;
    rest = {end, rest.end()};
  }

  std::string_view text_;
  std::string_view unit_;
  u64 digits_ = 0;
  int exponent_ = 0;
};

std::optional<u64> scale_of(std::span<const Unit> units, std::string_view name) {
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& known) { return lower_case(known.name) == lower_case(name); });
  return unit == units.end() ? std::nullopt : std::optional(unit->scale);
}

std::string spell(std::span<const Unit> units, u64 value) {
  const auto unit =
      std::ranges::find_if(units, [&](const Unit& known) { return value % known.scale == 0; });
  return fmt::format("{}{}", value / unit->scale, unit->name);
}

}  // namespace

u64 parse_count(std::string_view text) {
  const Quantity quantity(text, "16");
  if (!quantity.unit().empty()) quantity.fail("is not a plain number; this takes no unit");
  quantity.refuse_thousands_point();
  return quantity.times(1, "");
}

u64 parse_size(std::string_view text) {
  const Quantity quantity(text, "4096, 64KiB or 1MB");
  quantity.refuse_thousands_point();
  std::string unit = lower_case(quantity.unit());
  if (unit.empty() || unit == "byte" || unit == "bytes") unit = "b";
  if (const auto scale = scale_of(kSizeUnits, unit)) return quantity.times(*scale, " of bytes");

  const auto decimal = scale_of(kSizeUnits, unit + "b");
  const auto binary = scale_of(kSizeUnits, unit + "ib");
  if (decimal && binary) {
    const std::string_view number = trim(trim(text).substr(0, trim(text).size() - 1));
    quantity.fail(
        fmt::format("is ambiguous: write {0}{1}B for units of {2} bytes or {0}{1}iB for {3}",
                    number, static_cast<char>(std::toupper(unit[0])), *decimal, *binary));
  }
  quantity.fail(fmt::format(
      "has the unknown unit '{}'; a size takes B, KB, MB, GB, KiB, MiB or GiB", quantity.unit()));
}

Time parse_time(std::string_view text) {
  const Quantity quantity(text, "500ns, 1us or 2ms");
  std::string unit = lower_case(quantity.unit());
  if (unit.empty() && quantity.is_zero()) return {};
  if (unit.empty()) quantity.fail("needs a unit: ps, ns, us, ms or s");
  if (unit == "\u00b5s" || unit == "\u03bcs") unit = "us";  // The micro sign, and Greek mu.
  if (unit.ends_with("sec")) unit.resize(unit.size() - 2);
  const auto scale = unit == "min" ? 60 * kTera : scale_of(kTimeUnits, unit);
  if (!scale) {
    quantity.fail(fmt::format("has the unknown unit '{}'; a time takes ps, ns, us, ms or s",
                              quantity.unit()));
  }
  const u64 picoseconds = quantity.times(*scale, " of picoseconds");
  if (picoseconds > static_cast<u64>(kForever.count())) quantity.fail("is too large");
  return Time{static_cast<i64>(picoseconds)};
}

BitRate parse_rate(std::string_view text) {
  const Quantity quantity(text, "100Gbps");
  if (quantity.unit().empty()) quantity.fail("needs a unit: Mbps or Gbps");
  if (quantity.unit().ends_with("B/s") || quantity.unit().ends_with("Bps")) {
    quantity.fail("could mean bytes or bits per second; give bits, as in 100Gbps");
  }
  std::string prefix = lower_case(quantity.unit());
  for (const std::string_view suffix : {"bps", "b/s", "bit/s", "bits/s", "bit"}) {
    if (prefix.ends_with(suffix)) prefix.resize(prefix.size() - suffix.size());
  }
  const auto scale = scale_of(kRateUnits, prefix + "bps");
  if (!scale) {
    quantity.fail(
        fmt::format("has the unknown unit '{}'; a rate takes Mbps or Gbps", quantity.unit()));
  }
  return {quantity.times(*scale, " of bits per second")};
}

Frequency parse_frequency(std::string_view text) {
  const Quantity quantity(text, "250MHz");
  const auto scale = scale_of(kFrequencyUnits, quantity.unit());
  if (!scale) quantity.fail("needs the unit Hz, kHz, MHz or GHz");
  return {quantity.times(*scale, " of hertz")};
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw InputError(fmt::format("'{}' is neither true nor false", text));
}

std::string format_frequency(Frequency frequency) {
  return spell(kFrequencyUnits, frequency.hertz);
}

std::string format_size(u64 bytes) {
  return bytes < kKilo ? fmt::to_string(bytes) : spell(kSizeUnits, bytes);
}

std::string format_time(Time time) { return spell(kTimeUnits, static_cast<u64>(time.count())); }

std::string format_rate(BitRate rate) { return spell(kRateUnits, rate.bits_per_second); }

}  // namespace qedsim
