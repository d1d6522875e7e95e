// Parameters. Each is declared in one line of a ParamGroup. Scenario keys, `qedsim params` and the
// resolved scenario are all generated from that declaration.
#pragma once

#include <bit>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hal/base/enum_names.h"
#include "hal/base/error.h"
#include "hal/base/frequency.h"
#include "hal/base/quantity.h"
#include "hal/base/units.h"

namespace qedsim {

class ParamBase;

/// A named set of parameters and of further groups. Members register themselves.
class ParamGroup {
 public:
  ParamGroup() = default;
  ParamGroup(ParamGroup* parent, std::string_view name);
  ParamGroup(const ParamGroup&) = delete;
  ParamGroup& operator=(const ParamGroup&) = delete;
  virtual ~ParamGroup() = default;

  /// Throws an InputError if parameters, each valid alone, contradict one another.
  virtual void validate() const {}

  /// Records where the user wrote this group.
  void set_origin(std::string origin) { origin_ = std::move(origin); }
  [[nodiscard]] const std::string& origin() const { return origin_; }

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const std::vector<ParamBase*>& params() const { return params_; }
  [[nodiscard]] const std::vector<ParamGroup*>& groups() const { return groups_; }

 private:
  friend class ParamBase;

  std::string_view name_;
  std::string origin_;
  std::vector<ParamBase*> params_;
  std::vector<ParamGroup*> groups_;
};

/// Describes the values that a parameter, or each item of a list, accepts.
struct ValueShape {
  std::string_view unit;  ///< Empty for a choice.
  std::vector<std::string> choices;
  /// The minimum and the maximum, for an integer parameter that has a range.
  std::optional<std::pair<u64, u64>> range;
};

class ParamBase {
 public:
  ParamBase(ParamGroup* group, std::string_view name, std::string_view description);
  ParamBase(const ParamBase&) = delete;
  ParamBase& operator=(const ParamBase&) = delete;
  virtual ~ParamBase() = default;

  /// Parses the value that the user wrote at `origin`. A bad value throws an InputError that names
  /// that place.
  void read(std::string_view text, std::string origin);
  /// Throws an InputError that points at where the value was written, or else at its group.
  [[noreturn]] void refuse(const std::string& cause) const;

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::string_view description() const { return description_; }
  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] bool is_given() const { return !origin_.empty(); }

  /// Whether the value equals the declared default, even if the user gave it explicitly.
  [[nodiscard]] virtual bool is_default() const = 0;
  /// The value in a form that `read` accepts. Empty if there is no default and none was given.
  [[nodiscard]] virtual std::optional<std::string> text() const = 0;
  /// The unit and the allowed values, in words.
  [[nodiscard]] virtual std::string domain() const = 0;
  [[nodiscard]] virtual ValueShape shape() const = 0;

 private:
  virtual void parse(std::string_view text) = 0;

  const ParamGroup& group_;
  std::string_view name_;
  std::string_view description_;
  std::string origin_;
};

// The kinds of parameter. Each says how its values are read and written.

struct Count {
  using Value = u32;
  static constexpr std::string_view kUnit = "number";
  static u64 parse(std::string_view text) { return parse_count(text); }
  static std::string format(u64 value) { return std::to_string(value); }
};
struct LargeCount : Count {
  using Value = u64;
};
struct Cycles : Count {
  static constexpr std::string_view kUnit = "cycles";
};
struct Size {
  using Value = u32;
  static constexpr std::string_view kUnit = "size";
  static u64 parse(std::string_view text) { return parse_size(text); }
  static std::string format(u64 value) { return format_size(value); }
};
struct Duration {
  using Value = Time;
  static constexpr std::string_view kUnit = "time";
  static Time parse(std::string_view text) { return parse_time(text); }
  static std::string format(Time value) { return format_time(value); }
};
struct Rate {
  using Value = BitRate;
  static constexpr std::string_view kUnit = "rate";
  static BitRate parse(std::string_view text) { return parse_rate(text); }
  static std::string format(BitRate value) { return format_rate(value); }
};
struct Hertz {
  using Value = Frequency;
  static constexpr std::string_view kUnit = "frequency";
  static Frequency parse(std::string_view text) { return parse_frequency(text); }
  static std::string format(Frequency value) { return format_frequency(value); }
};
struct Flag {
  using Value = bool;
  static constexpr std::string_view kUnit = "true or false";
  static bool parse(std::string_view text) { return parse_flag(text); }
  static std::string format(bool value) { return value ? "true" : "false"; }
};
struct Text {
  using Value = std::string;
  static constexpr std::string_view kUnit = "text";
  static std::string parse(std::string_view text) { return std::string(text); }
  static std::string format(const std::string& value) { return value; }
};

namespace detail {
std::string spell_choice(std::string_view name, char separator);
ValueShape shape_of_choices(std::span<const std::string> names, char separator);
std::string list_choices(std::span<const std::string> names, char separator);
u8 parse_choice(std::string_view text, std::span<const std::string> names, char separator);
}  // namespace detail

/// One of the enumerators of `E`, with `Separator` between its words.
template <NamedEnum E, char Separator = '_'>
struct Choice {
  using Value = E;
  static std::string choices() { return detail::list_choices(enum_names<E>(), Separator); }
  static ValueShape shape() { return detail::shape_of_choices(enum_names<E>(), Separator); }
  static E parse(std::string_view text) {
    return static_cast<E>(detail::parse_choice(text, enum_names<E>(), Separator));
  }
  static std::string format(E value) { return detail::spell_choice(name_of(value), Separator); }
};

enum class Steps { kAny, kPowersOfTwo };

template <class Kind>
class Param final : public ParamBase {
 public:
  using Value = typename Kind::Value;

  struct Range {
    Value least;
    Value most;
    Steps steps = Steps::kAny;
  };

  /// With `std::nullopt` for its default, a parameter has no value until one is given.
  Param(ParamGroup* group, std::string_view name, std::optional<Value> default_value,
        std::string_view description)
      : ParamBase(group, name, description),
        value_(default_value.value_or(Value{})),
        has_value_(default_value.has_value()),
        default_(std::move(default_value)) {}

  Param(ParamGroup* group, std::string_view name, std::optional<Value> default_value, Range range,
        std::string_view description)
      : Param(group, name, default_value, description) {
    range_ = range;
  }

  Param& operator=(Value value) {
    value_ = std::move(value);
    has_value_ = true;
    return *this;
  }
  /// Replaces the declared default. A value that has been given or assigned stays.
  void set_default(Value value) {
    if (!is_given() && is_default()) *this = value;
    default_ = std::move(value);
  }
  const Value& operator*() const { return value_; }
  const Value* operator->() const { return &value_; }
  [[nodiscard]] bool has_value() const { return has_value_; }

  [[nodiscard]] bool is_default() const override { return !has_value_ || default_ == value_; }

  [[nodiscard]] std::optional<std::string> text() const override {
    return has_value_ ? std::optional(Kind::format(value_)) : std::nullopt;
  }

  [[nodiscard]] std::string domain() const override {
    if constexpr (std::is_enum_v<Value>) {
      return Kind::choices();
    } else {
      return std::string(Kind::kUnit) + (range_ ? ", " + range_text() : "");
    }
  }

  [[nodiscard]] ValueShape shape() const override {
    if constexpr (std::is_enum_v<Value>) {
      return Kind::shape();
    } else if constexpr (std::is_integral_v<Value>) {
      if (!range_) return {Kind::kUnit};
      return {Kind::kUnit, {}, std::pair<u64, u64>(range_->least, range_->most)};
    } else {
      return {Kind::kUnit};
    }
  }

 private:
  void parse(std::string_view text) override {
    const auto value = Kind::parse(text);
    if (!allows(value)) {
      throw InputError("'" + std::string(text) + "' is not allowed; the range is " + range_text());
    }
    *this = static_cast<Value>(value);
  }

  template <class Wide>
  [[nodiscard]] bool allows(const Wide& value) const {
    if (!range_) return true;
    if constexpr (std::is_same_v<Wide, u64>) {
      if (range_->steps == Steps::kPowersOfTwo && !std::has_single_bit(value)) return false;
    }
    return value >= range_->least && value <= range_->most;
  }

  [[nodiscard]] std::string range_text() const {
    return Kind::format(range_->least) + " to " + Kind::format(range_->most) +
           (range_->steps == Steps::kPowersOfTwo ? " in powers of two" : "");
  }

  Value value_;
  bool has_value_;
  std::optional<Value> default_;
  std::optional<Range> range_;
};

}  // namespace qedsim
